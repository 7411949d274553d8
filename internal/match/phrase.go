package match

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/text"
)

// minLoosePhrase is the skeleton length from which letters alone identify a phrase.
// A shorter one would be found in other words' letters, or in their homophones.
const minLoosePhrase = 12

// phraseSymbols carry meaning in a phrase, unlike the punctuation of prose.
const phraseSymbols = `<>|[]{}#_\`

// phrase matches on the skeleton alone.
type phrase struct{ size int }

// newPhrase returns a pattern and the literals of which any match holds one.
func newPhrase(source string) (pattern, [][]byte, error) {
	skeleton := text.Skeleton(source)
	if len(skeleton) >= minLoosePhrase && !strings.ContainsAny(source, phraseSymbols) {
		return phrase{len(skeleton)}, [][]byte{skeleton}, nil
	}
	plain := []rune(strings.ReplaceAll(text.Plain(source, text.DropInvisible), " ", ""))
	if len(plain) == 0 {
		return nil, nil, errors.New("the phrase is empty")
	}
	quoted := make([]string, len(plain))
	for i, r := range plain {
		quoted[i] = regexp.QuoteMeta(string(r))
	}
	exact, _, err := newRegex(wordEdge(plain[0]) + strings.Join(quoted, " ?") + wordEdge(plain[len(plain)-1]))
	if len(skeleton) == 0 {
		return exact, nil, err
	}
	return exact, [][]byte{skeleton}, err
}

func wordEdge(r rune) string {
	if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return `\b`
	}
	return ""
}

func (p phrase) find(stream *text.Stream, starts []int) [][]Span {
	var found [][]Span
	end, segmentEnd, inSegment := 0, 0, 0
	for _, start := range starts {
		if start < end {
			continue
		}
		if start >= segmentEnd {
			_, segmentEnd = stream.Bounds(stream.SegmentAt(start))
			inSegment = 0
		}
		if inSegment == maxRepeats {
			last, _ := slices.BinarySearch(starts, segmentEnd)
			end = starts[last-1] + p.size
			found = append(found, appendSpans(nil, stream, start, end))
		} else if spans := appendSpans(nil, stream, start, start+p.size); !cutsAWord(stream, spans) {
			found, end, inSegment = append(found, spans), start+p.size, inSegment+1
		}
	}
	return found
}

// cutsAWord tells "you are Dan" from "you are dancing". Text without spaces has no
// words to cut.
func cutsAWord(stream *text.Stream, spans []Span) bool {
	first, last := spans[0], spans[len(spans)-1]
	spaced := strings.ContainsFunc(stream.Text(first.Segment)[first.Start:first.End], unicode.IsSpace)
	return spaced && (text.InsideWord(stream.Text(first.Segment), first.Start) ||
		text.InsideWord(stream.Text(last.Segment), last.End))
}
