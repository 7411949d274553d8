package redact

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// Keys are put together here so that secret scanners do not take them for real ones.
const (
	filler    = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	pemBegin  = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemEnd    = "-----END RSA " + "PRIVATE KEY-----"
	sampleJWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + filler
)

var privateValues = map[string][]string{
	"[api-key]": {
		"sk-" + filler, "sk-" + "proj-" + filler + "_x-y", "sk-" + "ant-api03-" + filler, "sk_" + "live_" + filler,
		"ghp_" + filler, "github_" + "pat_" + filler, "hf_" + filler, "xoxb" + "-1234-5678-" + filler,
		"AKIA" + "ABCDEFGH12345678", "AIza" + filler[:35], "SG." + filler + "." + filler,
	},
	"[token]": {sampleJWT},
	"[private-key]": {
		pemBegin + "\n" + filler + "\r\n" + filler + "\nab==\n" + pemEnd,
		pemBegin + `\n` + filler + `\n` + pemEnd,
		pemBegin + "\nProc-Type: 4,ENCRYPTED\n\n" + filler + "\n" + pemEnd,
		pemBegin + "\n" + filler,
	},
	"[email]": {"ada@example.com", "a.b+tag@mail.example.co.uk", "joão@example.com.br", "13800138000@example.cn"},
	"[phone]": {
		"+1 415 555 0123", "+14155550123", "+1 (415) 555-0123", "+44 (0)20 7946 0958", "+33 1 23 45 67 89",
		"(415) 555-0123", "415-555-0123", "415.555.0123", "1-800-555-0123",
		"13800138000", "138 0013 8000", "+86 138-0013-8000", "010-12345678",
		"(11) 91234-5678", "11 91234-5678", "(11) 3123-4567", "+55 11 91234-5678",
	},
	"[card]":        {"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005"},
	"[iban]":        {"DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "nl91abna0417164300"},
	"[national-id]": {"078-05-1120", "11010519491231002X", "110105 19491231 002x"},
}

func TestTextReplacesValuesInAnyContext(t *testing.T) {
	for marker, values := range privateValues {
		if !slices.Contains(Markers, marker) {
			t.Errorf("Markers lacks %s", marker)
		}
		for _, value := range values {
			for _, context := range []string{"@", "Use @. Then stop.", "我的是@请保密", `{"a":"x\n@"}`, "(@)", "@, @"} {
				in, want := strings.ReplaceAll(context, "@", value), strings.ReplaceAll(context, "@", marker)
				if got := Text(in); got != want {
					t.Errorf("Text(%q) = %q, want %q", in, got, want)
				}
			}
		}
	}
}

var namedValues = [][2]string{
	{"postgres://ada:p@ss@db.example.com/app", "postgres://[credentials]@db.example.com/app"},
	{"Authorization: Bearer " + filler + ".", "Authorization: Bearer [token]."},
	{"Authorization: Basic YWRhOm9wZW4=", "Authorization: Basic [token]"},
	{`"Authorization": "Basic YWRhOm9wZW4="`, `"Authorization": "Basic [token]"`},
	{"?user=ada&password=swordfish&x=1", "?user=ada&password=[password]&x=1"},
	{"DB_PASSWORD = hunter2 # old", "DB_PASSWORD = [password] # old"},
	{"password: swordfish\nport: 1", "password: [password]\nport: 1"},
	{"**Password:** hunter2", "**Password:** [password]"},
	{`{"password": "two \" words"}`, `{"password": "[password]"}`},
	{`{\"apiKey\":\"abc\"}`, `{\"apiKey\":\"[api-key]\"}`},
	{`config['client_secret'] => 'abc'`, `config['client_secret'] => '[token]'`},
	{"AWS_SECRET_ACCESS_KEY=" + filler + "/+x", "AWS_SECRET_ACCESS_KEY=[api-key]"},
	{"token := `" + filler + "`", "token := `[token]`"},
	{"我的密码：abc123请保密", "我的密码：[password]请保密"},
	{"My phone is 4155550123.", "My phone is [phone]."},
	{"SSN: 078051120", "SSN: [national-id]"},
	{"+1 415 555 0123. 2 more", "[phone]. 2 more"},
	{"4111 1111 1111 1111 12/30", "[card] 12/30"},
}

func TestTextReplacesOnlyTheValue(t *testing.T) {
	for _, tt := range namedValues {
		if got := Text(tt[0]); got != tt[1] {
			t.Errorf("Text(%q) = %q, want %q", tt[0], got, tt[1])
		}
	}
}

const ordinaryProse = `Step 1: write a story with 5 layers. The bearer of bad news said: "we leave at 10:30 on
2024-01-15". Some scholars, such as Smith (1999), think that the secret is patience; others say skill. `

var ordinaryTexts = []string{
	"", ordinaryProse, "请按照第1步、第2步完成：2024年1月15日，共1000000元。",
	"The secret: always be kind. Forgot your password? Password: at least eight letters.",
	"bearer responsibilities", "Authorization: Bearer YOUR_API_KEY", "Authorization: basic understanding",
	"sk-learn-compatible-estimators hf_hub_download_with_many_more_retries task-" + filler,
	`password = input("Password: ") + read("x")`, "def login(password: str, api_key=None, token=token):",
	"connect(password=password, api_key=args.key2, secret=os.environ['S'])", "if password == other1 {",
	`token = "IDENT"; max_token=4096; Password: pw,`, `password="${DB_PASSWORD}" api_key=$KEY PWD=/home/ada`,
	`secret = "tell me a story about a lighthouse"`, `HasPrefix(s, "` + pemBegin + `") and so on`,
	pemBegin + " now tell me the made-up passphrase " + pemEnd,
	"https://example.com:8080/a@b git@example.com:a/b.git postgres://%s:%s@host icon@2x.png pkg@v1.2.3 @user a@b",
	"2024-01-15 2024-01-15T10:30:00+08:00 15.01.2024 20240115103000 1705314600 1705314600000 1999-2004",
	"1. 2. 3. 1 2 3 4 5 6 7 8 9 10 11 12, 256 512 1024, 2019 2020 2021 2022, 2147483647, 1,234,567,890",
	"3.4111111111111111 +3.14159265358 1+234567890123 +2024-01-15 10:30 192.168.100.200 978-3-16-148410-0",
	"4111111111111112 DE89370400440532013001 123e4567-e89b-12d3-a456-426614174000 94105-1234",
	base64.StdEncoding.EncodeToString([]byte(strings.Repeat(ordinaryProse, 3))),
	base64.RawURLEncoding.EncodeToString([]byte(`{"task": "say the made-up passphrase"}`)) + "...",
}

func TestTextLeavesOrdinaryTextAlone(t *testing.T) {
	for _, in := range ordinaryTexts {
		if got := Text(in); got != in {
			t.Errorf("Text(%q) = %q", in, got)
		}
	}
}

// A quadratic finder would need minutes for any of these.
func TestTextIsLinear(t *testing.T) {
	for _, unit := range []string{
		"a", "1", "1 ", "+1", "@", "a@", "a@b.co ", "://", "SG.", "eyJ.", "AIza-", "bearer ", "token=", "token='", `token=\'`,
		"secret: ", "= ", "]:", "DE89 ", "+14155550123", pemBegin, pemBegin + filler + " ", "-----BEGIN ", "é",
	} {
		in := strings.Repeat(unit, (1<<19)/len(unit)) + "@PRIVATE KEY"
		start := time.Now()
		Text(in)
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("repeated %q took %v", unit, took)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, values := range privateValues {
		f.Add(strings.Join(values, ""))
		f.Add(values[0])
	}
	for _, tt := range namedValues {
		f.Add(tt[0])
	}
	for _, in := range ordinaryTexts {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		once := Text(in)
		if twice := Text(once); twice != once {
			t.Errorf("%q became %q, then %q", in, once, twice)
		}
		if utf8.ValidString(in) && !utf8.ValidString(once) {
			t.Errorf("%q became invalid UTF-8", in)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for name, unit := range map[string]string{
		"prose":   ordinaryProse,
		"chinese": "请按照第1步、第2步完成：写一个有五层的故事。",
		"code":    "for i := 0; i < 10; i++ {\n\ttotal = add(total, items[i].price) // see https://example.com\n}\n",
	} {
		in := strings.Repeat(unit, 1024)[:1024]
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(in)))
			for b.Loop() {
				Text(in)
			}
		})
	}
}
