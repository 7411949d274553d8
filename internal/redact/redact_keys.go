package redact

import (
	"regexp"
	"strings"
)

// pemKey takes only what looks like a key's body, so that the header cannot hide prose.
// The body may be cut short, escaped, or split over string literals.
var pemKey = func() *regexp.Regexp {
	const (
		label  = `[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`
		gap    = `(?:[\s"'>,+]|\\+[rn])*`
		line   = `[A-Za-z0-9+/=]{16,}`
		header = `(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,60}`
		tail   = `(?:` + gap + `[A-Za-z0-9+/=]+){0,2}` + gap + `-----END ` + label
	)
	return regexp.MustCompile(`-----BEGIN ` + label + `(?:(?:` + gap + `(?:` + line + `|` + header + `))+(?:` + tail + `)?|` + tail + `)`)
}()

func findPrivateKey(s string) hit {
	if strings.Contains(s, "PRIVATE KEY") {
		if at := pemKey.FindStringIndex(s); at != nil {
			return hit{at[0], at[1], privateKeyMarker}
		}
	}
	return hit{}
}

var authoritySet = newByteSet(alnumChars + "-._~%!$&*+=:;@^()")

// findURLCredentials finds what stands between "://" and "@".
func findURLCredentials(s string) hit {
	for start := 0; ; {
		n := strings.Index(s[start:], "://")
		if n < 0 {
			return hit{}
		}
		start += n + len("://")
		authority := s[start:authoritySet.skip(s, start)]
		if at := strings.LastIndexByte(authority, '@'); at > 0 {
			if user := authority[:at]; user != "git" && !strings.HasSuffix(user, "%s") && user[0] != '$' {
				return hit{start, start + at, credentialsMarker}
			}
		}
	}
}

var (
	base64URLSet = newByteSet(alnumChars + "-_")
	dottedSet    = newByteSet(alnumChars + "-_.")
	bearerSet    = newByteSet(alnumChars + "-_.~+/=")
	awsSet       = newByteSet(upperChars + digitChars)
)

// keyFormat is a provider's key: a prefix, then min to max characters of a set.
type keyFormat struct {
	prefixes string
	body     *byteSet
	min, max int
}

const unlimited = 1 << 30

var keyFormats = []keyFormat{
	{"sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_", base64URLSet, 16, unlimited}, // OpenAI, Anthropic, DeepSeek, Stripe
	{"gsk_ xai- pplx- nvapi- hf_ r8_ csk- pcsk_ tvly- lsv2_", base64URLSet, 28, unlimited},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-", base64URLSet, 20, unlimited},
	{"npm_ pypi- dop_v1_ shpat_ dckr_pat_", base64URLSet, 27, unlimited},
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", base64URLSet, 20, unlimited}, // Slack
	{"AKIA ASIA", awsSet, 16, 16},
	{"LTAI", alnumSet, 16, 20}, // Alibaba Cloud
	{"AKID", alnumSet, 32, 32}, // Tencent Cloud
	{"AIza", base64URLSet, 30, 40},
	{"GOCSPX- ya29. SG. hvs.", dottedSet, 24, unlimited}, // Google, SendGrid, Vault
}

type keyPrefix struct {
	prefix string
	keyFormat
}

// keyPrefixes is indexed by a prefix's first byte.
var keyPrefixes = func() (index [256][]keyPrefix) {
	for _, format := range keyFormats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			index[prefix[0]] = append(index[prefix[0]], keyPrefix{prefix, format})
		}
	}
	return index
}()

// findToken finds providers' keys, JWTs and bearer tokens.
func findToken(s string) hit {
	for i := 0; i < len(s); i++ {
		if !alnumSet[s[i]] || !base64URLSet.startsWord(s, i) {
			continue
		}
		if end := jwtEnd(s, i); end > 0 {
			return hit{i, end, tokenMarker}
		}
		if f := bearerAt(s, i); f.marker != "" {
			return f
		}
		for _, key := range keyPrefixes[s[i]] {
			if !strings.HasPrefix(s[i:], key.prefix) {
				continue
			}
			start := i + len(key.prefix)
			body := strings.TrimRight(s[start:key.body.skip(s, start)], ".")
			end := start + len(body)
			if len(body) >= key.min && len(body) <= key.max && !alnumSet.at(s, end) && looksRandom(body) {
				return hit{i, end, apiKeyMarker}
			}
			i = key.body.skip(s, start) - 1
			break
		}
	}
	return hit{}
}

// jwtEnd returns the end of the JWT (or JWE) at start, or 0. Base64 JSON alone is none.
func jwtEnd(s string, start int) int {
	if !strings.HasPrefix(s[start:], "eyJ") {
		return 0
	}
	end, dots := base64URLSet.skip(s, start), 0
	for next := end; dots < 4 && next < len(s) && s[next] == '.'; dots++ {
		segment := next + 1
		if next = base64URLSet.skip(s, segment); next > segment {
			end = next
		}
	}
	if dots < 2 || end-start < 24 || end == base64URLSet.skip(s, start) {
		return 0
	}
	return end
}

func bearerAt(s string, i int) hit {
	const scheme = "bearer "
	if s[i]|0x20 != 'b' || len(s)-i < len(scheme) || !strings.EqualFold(s[i:i+len(scheme)], scheme) {
		return hit{}
	}
	start := blankSet.skip(s, i+len(scheme))
	token := strings.TrimRight(s[start:bearerSet.skip(s, start)], ".")
	if len(token) >= 20 && looksRandom(token) ||
		len(token) >= 8 && strings.ContainsAny(token, digitChars) && strings.ContainsAny(token, letterChars) {
		return hit{start, start + len(token), tokenMarker}
	}
	return hit{}
}

// looksRandom tells a key from words_joined-like.this.
func looksRandom(s string) bool {
	for i := 0; i < len(s); i++ {
		start := i
		if i = alnumSet.skip(s, i); i-start >= 16 {
			return true
		}
	}
	return strings.ContainsAny(s, digitChars) && strings.ContainsAny(s, upperChars) && strings.ContainsAny(s, lowerChars)
}
