package redact

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxGap is the longest run of separators inside a secret that is spelled out.
const maxGap = 8

// SecretStream finds secrets in text that arrives in pieces, cut anywhere. Write each piece
// as it comes, and Release the pieces in the same order once they are Settled or the text
// has ended. The result is then the same as that of Replace on the whole text.
type SecretStream struct {
	secrets *Secrets
	// read and released count bytes; cut holds the start of a character not yet read.
	read, released int
	cut            string
	// The text is matched both as written and with its JSON escapes decoded. The two agree
	// until a backslash comes, so decoded is kept only while diverged is set.
	written, decoded []attempt
	diverged         bool
	escape           []byte
	escapeStart      int
	found            []finding
}

// attempt is a spelling that the text so far ends with the start of.
type attempt struct {
	*spelling
	start, matched int
	// gap counts the separators since the last character, and gaps the places that had any.
	gap, gaps int
	// respaced is set once there was a gap where the secret has none.
	respaced bool
}

// finding is a range of the text to withhold.
type finding struct {
	start, end int
	marked     bool
}

// Stream starts a new text.
func (s *Secrets) Stream() SecretStream { return SecretStream{secrets: s} }

// Write reads the next piece, and returns the offset at which it ends.
func (s *SecretStream) Write(piece string) int {
	if s.secrets.Empty() {
		s.read += len(piece)
		return s.read
	}
	text, at := s.cut+piece, 0
	for at < len(text) {
		if len(s.written) == 0 && !s.diverged && !s.secrets.stirs[text[at]] {
			at++
			continue
		}
		if !utf8.FullRuneInString(text[at:]) {
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		s.next(r, s.read+at, s.read+at+size)
		at += size
	}
	s.read, s.cut = s.read+at, text[at:]
	return s.read + len(s.cut)
}

// Settled returns the offset before which no later text can complete a secret.
func (s *SecretStream) Settled() int {
	settled := s.read
	if len(s.escape) > 0 {
		settled = s.escapeStart
	}
	for _, attempts := range [][]attempt{s.written, s.decoded} {
		if len(attempts) > 0 {
			settled = min(settled, attempts[0].start)
		}
	}
	return settled
}

// Release returns the oldest piece not yet released without its share of any secret, and
// reports whether it had one. If a piece is released before it is settled, the rest of a
// secret that began in it is still withheld.
func (s *SecretStream) Release(piece string) (string, bool) {
	start, end := s.released, s.released+len(piece)
	s.released = end
	if piece == "" || len(s.found) == 0 || s.found[0].start >= end {
		return piece, false
	}
	var out strings.Builder
	copied := 0
	for len(s.found) > 0 && s.found[0].start < end {
		f := &s.found[0]
		out.WriteString(piece[copied:max(f.start-start, copied)])
		if !f.marked {
			out.WriteString(Withheld)
			f.marked = true
		}
		if copied = min(f.end, end) - start; f.end > end {
			break
		}
		s.found = s.found[1:]
	}
	out.WriteString(piece[copied:])
	return out.String(), true
}

// next takes the character at [start, end).
func (s *SecretStream) next(r rune, start, end int) {
	if r == '\\' && !s.diverged {
		s.decoded, s.diverged = append(s.decoded[:0], s.written...), true
	}
	s.written = s.advance(s.written, r, start, end)
	if s.diverged {
		s.decode(r, start, end)
		s.diverged = len(s.written)+len(s.decoded)+len(s.escape) > 0
	}
}

// decode is next for the text with its escapes decoded.
func (s *SecretStream) decode(r rune, start, end int) {
	if len(s.escape) > 0 {
		s.escape = utf8.AppendRune(s.escape, r)
		meant, complete, valid := unescape(s.escape)
		if valid && !complete {
			return
		}
		s.escape = s.escape[:0]
		if valid {
			s.decoded = s.advance(s.decoded, meant, s.escapeStart, end)
			return
		}
		s.decoded = s.decoded[:0]
	}
	if r == '\\' {
		s.escape, s.escapeStart = append(s.escape, '\\'), start
		return
	}
	s.decoded = s.advance(s.decoded, r, start, end)
}

// unescape reads a JSON escape that was valid, but not complete, before its last character.
func unescape(escape []byte) (r rune, complete, valid bool) {
	const unit = len(`\u0000`)
	last := escape[len(escape)-1]
	if len(escape) == 2 && last != 'u' {
		i := strings.IndexByte(`"\/bfnrt`, last)
		return rune("\"\\/\b\f\n\r\t"[max(i, 0)]), true, i >= 0
	}
	allowed := [unit]string{`\`, "u", hexDigits, hexDigits, hexDigits, hexDigits}[(len(escape)-1)%unit]
	if valid = strings.IndexByte(allowed, last) >= 0; !valid || len(escape)%unit != 0 {
		return 0, false, valid
	}
	code := func(digits []byte) rune {
		n, _ := strconv.ParseUint(string(digits), 16, 16) // Each digit has been checked.
		return rune(n)
	}
	if r = code(escape[2:unit]); len(escape) == unit {
		return r, !utf16.IsSurrogate(r), true
	}
	return utf16.DecodeRune(r, code(escape[unit+2:])), true, true
}

const hexDigits = "0123456789abcdefABCDEF"

// advance moves the attempts past one character, and returns those still alive, oldest first.
func (s *SecretStream) advance(attempts []attempt, r rune, start, end int) []attempt {
	if isInvisible(r) {
		return attempts
	}
	r = foldSecret(r)
	alive := attempts[:0]
	for _, a := range attempts {
		switch {
		case !a.take(r):
		case a.matched == len(a.runes):
			s.record(a.start, end)
		default:
			alive = append(alive, a)
		}
	}
	for _, sp := range s.secrets.byFirst[r] {
		alive = append(alive, attempt{spelling: sp, start: start, matched: 1})
	}
	return alive
}

// take reports whether the attempt can still succeed after r.
func (a *attempt) take(r rune) bool {
	if r == a.runes[a.matched] {
		a.matched, a.gap = a.matched+1, 0
	} else {
		if a.ownGap == nil || a.gap == maxGap || !isSeparator(r) {
			return false
		}
		if a.gap++; a.gap > 1 {
			return true
		}
		a.gaps++
		a.respaced = a.respaced || !a.ownGap[a.matched]
	}
	if !a.respaced || len(a.runes) >= minAnySpacing {
		return true
	}
	placesLeft := len(a.runes) - a.matched - a.gap
	return 3*(a.gaps+placesLeft) >= 2*(len(a.runes)-1)
}

// record adds a finding that ends at or after all others, and merges those it overlaps.
func (s *SecretStream) record(start, end int) {
	merged := finding{start: start, end: end}
	for n := len(s.found); n > 0 && s.found[n-1].end > merged.start; n-- {
		merged.start = min(merged.start, s.found[n-1].start)
		merged.marked = merged.marked || s.found[n-1].marked
		s.found = s.found[:n-1]
	}
	s.found = append(s.found, merged)
}
