package redact

import (
	"regexp"
	"slices"
	"strings"
)

// credentialName is how the name of a credential ends, in lower case.
type credentialName struct {
	suffix, marker string
	// common names also have innocent values, such as a lexer's token.
	common bool
}

var credentialNames = func() (names []credentialName) {
	add := func(marker string, common bool, suffixes string) {
		for suffix := range strings.FieldsSeq(suffixes) {
			for _, joint := range []string{"_", "-", " ", ""} {
				names = append(names, credentialName{strings.ReplaceAll(suffix, "_", joint), marker, common})
			}
		}
	}
	add(passwordMarker, false, "password passwd passphrase pwd senha contraseña 密码 密碼 口令")
	add(apiKeyMarker, false, "api_key access_key secret_key private_key account_key 密钥")
	add(tokenMarker, false, "access_token auth_token api_token refresh_token secret")
	add(tokenMarker, true, "token authorization")
	return slices.Compact(names)
}()

var (
	quoteSet     = newByteSet("\"'`")
	nameCloseSet = newByteSet(" \t\"'`\\]*")
	bareValueSet = newByteSet(alnumChars + "-_.~+/=!@#$%^*?:|")
	authScheme   = regexp.MustCompile(`^(?i:basic|token) +`)
	// codeValue is a keyword, a type, a field, a path, or a variable named for what it holds.
	codeValue = regexp.MustCompile(`^(?:(?i:none|null|true|false|undefined|string|text|bytes|required|optional)|` +
		`[A-Za-z_]\w{0,23}(?:\.[A-Za-z_]\w{0,23})+|/[a-z]+/.*|[A-Za-z]*_[A-Za-z_]*|` +
		`[A-Za-z]*(?i:password|passwd|pwd|key|secret|token)[A-Za-z]*)$`)
	placeholder = regexp.MustCompile(`^(?:[{<\[]|\$[{(A-Z_]|\$[a-z_]+$|%[sqv(]|[*.]+$)`)
)

// findAssignment finds the value in forms such as password=x, "api_key": "x" and 密码：x.
func findAssignment(s string) hit {
	for i := 0; i < len(s); i++ {
		var operator string
		switch {
		case s[i] == '=' || s[i] == ':':
			operator = s[i : i+1]
			if two := s[i:min(i+2, len(s))]; two == ":=" || two == "=>" {
				operator = two
			}
		case s[i] == "："[0] && strings.HasPrefix(s[i:], "："):
			operator = "："
		default:
			continue
		}
		name, ok := credentialNameBefore(s, i)
		if !ok {
			continue
		}
		start := i + len(operator)
		if strings.HasPrefix(s[start:], "** ") { // the end of a bold name in Markdown
			start += 2
		}
		start = blankSet.skip(s, start)
		if strings.HasPrefix(s[start:], `\"`) {
			start++
		}
		if quoteSet.at(s, start) {
			if f := name.quotedValue(s, start); f.marker != "" {
				return f
			}
			continue
		}
		scheme := len(authScheme.FindString(s[start:min(start+16, len(s))]))
		start += scheme
		end := bareValueSet.skip(s, start)
		value := strings.TrimRight(s[start:end], ".?:")
		// A plain word is a value in password=word, or in "password: word" at a line's end.
		wordCounts := operator == "=" && start == i+1 || operator == "：" ||
			operator == ":" && name.marker == passwordMarker && (end == len(s) || s[end] == '\n' || s[end] == '\r')
		isCall := end < len(s) && strings.IndexByte("([{", s[end]) >= 0
		if !isCall && name.isBareValue(value, wordCounts, scheme > 0) {
			return hit{start, start + len(value), name.marker}
		}
		i = max(i, end-1)
	}
	return hit{}
}

func credentialNameBefore(s string, operator int) (credentialName, bool) {
	end := nameCloseSet.skipBack(s, operator)
	for _, name := range credentialNames {
		if n := len(name.suffix); n <= end && s[end-1]|0x20 == name.suffix[n-1]|0x20 && strings.EqualFold(s[end-n:end], name.suffix) {
			return name, true
		}
	}
	return credentialName{}, false
}

func (name credentialName) isBareValue(value string, wordCounts, afterScheme bool) bool {
	switch {
	case len(value) < 4, value[0] == '=', value[0] == ':', placeholder.MatchString(value), codeValue.MatchString(value):
		return false
	case name.common:
		return isToken(value, afterScheme)
	}
	return wordCounts || strings.ContainsAny(strings.TrimRight(value, "!"), digitChars+"!@#$%^") || len(value) >= 24
}

// quotedValue takes the string whose opening quote is at open.
func (name credentialName) quotedValue(s string, open int) hit {
	start, end := open+1, open+1
	escaped := s[open-1] == '\\'
	for end < len(s) && s[end] != '\n' && (s[end] != s[open] || !escaped && s[end-1] == '\\') {
		end++
		if end-start > 4096 {
			return hit{}
		}
	}
	if end == len(s) || s[end] == '\n' {
		return hit{}
	}
	scheme := len(authScheme.FindString(s[start:end]))
	start += scheme
	value := strings.TrimSuffix(s[start:end], `\`)
	switch {
	case value == "", placeholder.MatchString(value),
		strings.IndexByte(" ),;+.", value[0]) >= 0, // the quote closed a string, as in input("Password: ")
		strings.Contains(value, " ") && (name.marker != passwordMarker || len(value) > 64),
		name.common && !isToken(value, scheme > 0):
		return hit{}
	}
	return hit{start, start + len(value), name.marker}
}

// isToken is the stricter test for the value of a common name.
func isToken(value string, afterScheme bool) bool {
	if afterScheme && len(value) >= 8 && strings.ContainsAny(value[1:], upperChars+digitChars) {
		return true
	}
	return len(value) >= 8 && strings.ContainsAny(value, digitChars) && strings.ContainsAny(value, letterChars)
}
