package redact

import (
	"slices"
	"strings"
	"time"
)

// numberFormat lists the ways to write one kind of number. In a mask, # is any digit,
// N is 2 to 9, M is 3 to 9, X is a digit or an X, and _ is a space or a hyphen.
type numberFormat struct {
	marker string
	masks  []string
	// valid, if set, checks the digits.
	valid func(digits string) bool
	// cues, if set, are words of which one must come shortly before, because the masks
	// alone also fit ordinary numbers.
	cues []string
}

var numberFormats = []numberFormat{
	{marker: nationalIDMarker, valid: hasBirthDate, masks: []string{"#################X", "######_########_###X"}}, // China
	{marker: cardMarker, valid: validCard, masks: []string{
		"62#################", "62##_####_####_####_###", "N###############", "N###_####_####_####",
		"3##############", "3###_######_#####", "3#############", "3###_######_####", "4############",
	}},
	{marker: nationalIDMarker, valid: validSSN, masks: []string{"###-##-####"}},
	{marker: nationalIDMarker, valid: validSSN, masks: []string{"### ## ####", "#########"}, cues: []string{"ssn", "social security"}},
	{marker: phoneMarker, masks: []string{
		"1-N##-###-####", "1 (N##) ###-####", "(N##) ###_####", "(N##)###_####", "N##-###-####", "N##.###.####", // US
		"1M#########", "1M#_####_####", "861M#########", "0##-########", "0###-########", "0###-#######", // China
		"(##) 9####_####", "(##)9####_####", "(##) 9########", "(##) 9 ####-####", "(##) N###-####", "(##)N###-####", "## 9####-####", // Brazil
	}},
	{
		marker: phoneMarker,
		masks:  []string{"N#########", "###########", "N## ### ####", "9####-####", "## N###-####", "###-####"},
		cues:   []string{"phone", "tel:", "tel.", "tel ", "call ", "mobile", "cell", "whatsapp", "fone", "celular", "电话", "手机"},
	},
}

var (
	numberStartSet = newByteSet(digitChars + "+(")
	numberSet      = newByteSet(digitChars + "+()-. ")
	jointSet       = newByteSet(".-")
	phoneGapSet    = newByteSet("()-. ")
	dropSeparators = strings.NewReplacer(" ", "", "-", "")
	maskSets       = [256]*byteSet{
		'#': digitSet, 'N': newByteSet("23456789"), 'M': newByteSet("3456789"),
		'X': newByteSet(digitChars + "Xx"), '_': newByteSet(" -"),
	}
)

// findNumber finds phone, card and identity numbers.
func findNumber(s string) hit {
	const shortest = len("555-0123")
	for i := 0; i+shortest <= len(s); i++ {
		if !numberStartSet[s[i]] || !startsNumber(s, i) || numberSet.skip(s[:i+shortest], i) < i+shortest {
			continue
		}
		if s[i] == '+' {
			if end := internationalEnd(s, i); end > 0 {
				return hit{i, end, phoneMarker}
			}
			continue
		}
		for _, format := range numberFormats {
			for _, mask := range format.masks {
				if end := i + len(mask); fitsMask(s[i:], mask) && endsNumber(s, end) && format.accepts(s, i, end) {
					return hit{i, end, format.marker}
				}
			}
		}
	}
	return hit{}
}

// startsNumber and endsNumber rule out part of a word, a decimal or a longer code.
func startsNumber(s string, i int) bool {
	return alnumSet.startsWord(s, i) && (!jointSet.at(s, i-1) || !digitSet.at(s, i-2))
}

func endsNumber(s string, end int) bool {
	return !alnumSet.at(s, end) && (!jointSet.at(s, end) || !digitSet.at(s, end+1))
}

func fitsMask(s, mask string) bool {
	if len(s) < len(mask) {
		return false
	}
	for i := range len(mask) {
		if set := maskSets[mask[i]]; set == nil && s[i] != mask[i] || set != nil && !set[s[i]] {
			return false
		}
	}
	return true
}

func (f numberFormat) accepts(s string, start, end int) bool {
	if f.cues != nil {
		before := strings.ToLower(s[max(0, start-32):start])
		// A marker is no cue, or each number in a list would vouch for the next.
		before = before[strings.LastIndexByte(before, ']')+1:]
		if !slices.ContainsFunc(f.cues, func(cue string) bool { return strings.Contains(before, cue) }) {
			return false
		}
	}
	return f.valid == nil || f.valid(dropSeparators.Replace(s[start:end]))
}

// internationalEnd returns the end of the phone number whose plus sign is at plus, or 0.
func internationalEnd(s string, plus int) int {
	const minDigits, maxDigits, maxGroups = 9, 15, 6
	next := plus + 1
	if !digitSet.at(s, next) || s[next] == '0' || fitsMask(s[next:], "####-##-##") { // a date, in a diff
		return 0
	}
	dotted := fitsMask(s[digitSet.skip(s, next):], ".#")
	end, digits := 0, 0
	for group := 0; group < maxGroups && digitSet.at(s, next); group++ {
		groupEnd := digitSet.skip(s, next)
		if digits += groupEnd - next; digits > maxDigits {
			break
		}
		isDecimal := dotted && (group < 2 || s[next-1] != '.')
		if digits >= minDigits && !isDecimal && endsNumber(s, groupEnd) {
			end = groupEnd
		}
		next = phoneGapSet.skip(s[:min(groupEnd+2, len(s))], groupEnd)
		if gap := s[groupEnd:next]; len(gap) == 2 && !strings.ContainsAny(gap, "()") {
			break // as after a full stop
		}
	}
	return end
}

// validCard checks the issuer's range and the Luhn digit.
func validCard(digits string) bool {
	if digits < "2221" || digits >= "7" {
		return false
	}
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

func validSSN(digits string) bool {
	return digits[:3] != "000" && digits[3:5] != "00" && digits[5:] != "0000"
}

// hasBirthDate is rarer by chance than a right check digit, and also fits a mistyped number.
func hasBirthDate(digits string) bool {
	born, err := time.Parse("20060102", digits[6:14])
	return err == nil && born.Year() >= 1900 && born.Year() < 2100
}
