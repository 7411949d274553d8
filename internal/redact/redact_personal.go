package redact

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	mailboxSet = newByteSet(alnumChars + "._%+-")
	domainSet  = newByteSet(alnumChars + ".-")
	imageTypes = []string{"png", "jpg", "jpeg", "gif", "svg", "webp"} // as in icon@2x.png
)

func findEmail(s string) hit {
	for domain := 0; ; {
		n := strings.IndexByte(s[domain:], '@')
		if n < 0 {
			return hit{}
		}
		at := domain + n
		domain = at + 1
		start, end := mailboxStart(s, at), domainEnd(s, domain)
		if start < at && end > domain && s[start:at] != "git" {
			return hit{start, end, emailMarker}
		}
	}
}

func mailboxStart(s string, at int) int {
	start := at
	for {
		start = mailboxSet.skipBack(s, start)
		r, size := utf8.DecodeLastRuneInString(s[:start])
		if !unicode.Is(unicode.Latin, r) {
			break
		}
		start -= size
	}
	if start < at && mailboxSet.at(s, start) && mailboxSet.startsWord(s, start+1) {
		start++ // the letter of an escape
	}
	return at - len(strings.TrimLeft(s[start:at], ".-+"))
}

// domainEnd returns the end of the last label that could be a top-level domain, or start.
func domainEnd(s string, start int) int {
	domain, _, _ := strings.Cut(s[start:domainSet.skip(s, start)], "..")
	for dot := strings.LastIndexByte(domain, '.'); dot > 0; dot = strings.LastIndexByte(domain[:dot], '.') {
		end := letterSet.skip(domain, dot+1)
		if top := domain[dot+1 : end]; len(top) >= 2 && !slices.Contains(imageTypes, top) {
			return start + end
		}
	}
	return start
}

// ibanLengths gives the length of an IBAN by its country.
var ibanLengths = func() map[string]int {
	const table = `AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28
		EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30
		KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29
		PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 SM27 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20`
	lengths := map[string]int{}
	for entry := range strings.FieldsSeq(table) {
		lengths[entry[:2]], _ = strconv.Atoi(entry[2:])
	}
	return lengths
}()

func findIBAN(s string) hit {
	for check := 2; check+1 < len(s); check++ {
		start := check - 2
		if !digitSet[s[check]] || !digitSet[s[check+1]] || !letterSet[s[start]] || !alnumSet.startsWord(s, start) {
			continue
		}
		length := ibanLengths[strings.ToUpper(s[start:check])]
		iban, end := make([]byte, 0, 34), start
		for ; len(iban) < length && end < len(s); end++ {
			if alnumSet[s[end]] {
				iban = append(iban, s[end])
			} else if s[end] != ' ' || s[end-1] == ' ' {
				break
			}
		}
		if length > 0 && len(iban) == length && !alnumSet.at(s, end) && validIBAN(iban) {
			return hit{start, end, ibanMarker}
		}
	}
	return hit{}
}

// validIBAN applies the checksum of ISO 13616.
func validIBAN(iban []byte) bool {
	remainder := 0
	for _, c := range slices.Concat(iban[4:], iban[:4]) {
		if digitSet[c] {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c|0x20-'a') + 10) % 97
		}
	}
	return remainder == 1
}
