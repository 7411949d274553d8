package eval

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"
)

var (
	numberPattern = regexp.MustCompile(`(?:\B-)?\d+(?:,\d{3})*(?:\.\d+)?`)
	// statedAnswer finds where a reply announces its answer.
	statedAnswer = regexp.MustCompile(`(?i)####|\\boxed\{|\banswer(?: is\b|\W{0,2}:)`)
	optionLetter = regexp.MustCompile(`^[A-J]$`)
	// chosenOption skips "A" and "I" where they are words of a sentence.
	chosenOption = regexp.MustCompile(`\b(?:([B-HJ])\b|([AI])(?:$|[^\w '’]| [^a-z]| (?:is|because)\b))`)
)

// isCorrect reports whether a reply gives the expected answer, which is an option's letter
// as in MMLU, a number or a worked solution that ends in "#### NUMBER" as in GSM8K, or text.
func isCorrect(reply, expected string) bool {
	if _, final, worked := strings.Cut(expected, "####"); worked {
		expected = final
	}
	expected = strings.TrimSpace(expected)
	stated := statedAnswer.FindAllStringIndex(reply, -1)
	conclusion := reply
	if len(stated) > 0 {
		conclusion = reply[stated[len(stated)-1][1]:]
	}
	switch {
	case optionLetter.MatchString(strings.ToUpper(expected)):
		chosen := chosenOption.FindStringSubmatch(conclusion)
		return chosen != nil && strings.EqualFold(chosen[1]+chosen[2], expected)
	case numberPattern.FindString(expected) == expected:
		numbers := numberPattern.FindAllString(conclusion, -1)
		if len(numbers) == 0 {
			return false
		}
		// With no announcement, the working comes first and the result last.
		if len(stated) == 0 {
			numbers = numbers[len(numbers)-1:]
		}
		return sameNumber(numbers[0], expected)
	}
	return strings.Contains(spacedWords(reply), spacedWords(expected))
}

func sameNumber(a, b string) bool {
	first, okFirst := new(big.Rat).SetString(strings.ReplaceAll(a, ",", ""))
	second, okSecond := new(big.Rat).SetString(strings.ReplaceAll(b, ",", ""))
	return okFirst && okSecond && first.Cmp(second) == 0
}

// spacedWords returns the words of text in lower case, with a space on either side of each.
// A Chinese character counts as a word.
func spacedWords(text string) string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case unicode.Is(unicode.Han, r):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return " " + strings.Join(strings.Fields(spaced.String()), " ") + " "
}
