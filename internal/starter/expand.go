package starter

import (
	"errors"
	"strings"
)

var errBraces = errors.New("alternatives must stand in pairs of braces, which do not nest")

// expand returns every phrase that a pattern spells. "{a|b|}" stands for a, b or nothing.
func expand(pattern string) ([]string, error) {
	head, rest, opens := strings.Cut(pattern, "{")
	if strings.ContainsAny(head, "|}") {
		return nil, errBraces
	}
	if !opens {
		return []string{pattern}, nil
	}
	group, rest, closes := strings.Cut(rest, "}")
	if !closes || strings.Contains(group, "{") {
		return nil, errBraces
	}
	tails, err := expand(rest)
	if err != nil {
		return nil, err
	}
	var phrases []string
	for option := range strings.SplitSeq(group, "|") {
		for _, tail := range tails {
			phrases = append(phrases, head+option+tail)
		}
	}
	return phrases, nil
}
