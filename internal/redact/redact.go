// Package redact keeps private values out of what Thymus stores and relays: credentials and
// personal data, known by their form, and secrets that the operator listed.
package redact

import "strings"

const (
	privateKeyMarker  = "[private-key]"
	credentialsMarker = "[credentials]"
	apiKeyMarker      = "[api-key]"
	tokenMarker       = "[token]"
	passwordMarker    = "[password]"
	emailMarker       = "[email]"
	ibanMarker        = "[iban]"
	cardMarker        = "[card]"
	nationalIDMarker  = "[national-id]"
	phoneMarker       = "[phone]"
)

// Markers lists everything that Text may put in place of a value.
var Markers = []string{
	privateKeyMarker, credentialsMarker, apiKeyMarker, tokenMarker, passwordMarker,
	emailMarker, ibanMarker, cardMarker, nationalIDMarker, phoneMarker,
}

// hit is the bytes [start, end) of a text, and their replacement. The zero value
// means that nothing was found.
type hit struct {
	start, end int
	marker     string
}

// Each finder returns its first hit, and reads little beyond it. The order matters:
// a URL's password looks like an e-mail address, and part of an IBAN like a card number.
var finders = []func(string) hit{
	findPrivateKey, findURLCredentials, findToken, findAssignment, findEmail, findIBAN, findNumber,
}

// maxRounds keeps the time linear, whatever the text.
const maxRounds = 8

// Text returns s with credentials and personal data replaced by Markers. It takes linear
// time, and changes nothing in its own output. Signatures are compiled from that output,
// so a value that might as well be prose or code is left alone.
func Text(s string) string {
	// A marker can give its neighbour the clear edge that it lacked, so look again.
	for range maxRounds {
		before := s
		for _, find := range finders {
			s = replaceHits(s, find)
		}
		if s == before {
			break
		}
	}
	return s
}

func replaceHits(s string, find func(string) hit) string {
	var out strings.Builder
	for f := find(s); f.marker != ""; f = find(s) {
		out.WriteString(s[:f.start])
		out.WriteString(f.marker)
		s = s[f.end:]
	}
	if out.Len() == 0 {
		return s
	}
	out.WriteString(s)
	return out.String()
}

// byteSet is a set of ASCII characters. Any other byte ends a value, which is what finds
// one in the middle of Chinese text.
type byteSet [256]bool

func newByteSet(members string) *byteSet {
	var set byteSet
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

const (
	digitChars  = "0123456789"
	lowerChars  = "abcdefghijklmnopqrstuvwxyz"
	upperChars  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letterChars = lowerChars + upperChars
	alnumChars  = letterChars + digitChars
)

var (
	digitSet  = newByteSet(digitChars)
	letterSet = newByteSet(letterChars)
	alnumSet  = newByteSet(alnumChars)
	blankSet  = newByteSet(" \t")
)

// at reports whether s[i] exists and is in the set.
func (set *byteSet) at(s string, i int) bool { return i >= 0 && i < len(s) && set[s[i]] }

// skip returns the end of the run of members that starts at i.
func (set *byteSet) skip(s string, i int) int {
	for i < len(s) && set[s[i]] {
		i++
	}
	return i
}

// skipBack returns the start of the run of members that ends at i.
func (set *byteSet) skipBack(s string, i int) int {
	for i > 0 && set[s[i-1]] {
		i--
	}
	return i
}

// startsWord reports whether no member comes just before i. The letter of an escape such
// as \n, common in pasted JSON, does not count as one.
func (set *byteSet) startsWord(s string, i int) bool {
	return !set.at(s, i-1) || i >= 2 && s[i-2] == '\\' && strings.IndexByte("nrt", s[i-1]) >= 0
}
