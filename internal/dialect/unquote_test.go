package dialect

import (
	"encoding/json"
	"testing"
)

func FuzzStringsAreReadAsTheStandardLibraryReadsThem(f *testing.F) {
	for _, inside := range []string{
		``, `plain 茶`, `\"\\\/\b\f\n\r\t`, `\\u0041\u0041\u8336\u0000`, `\ud83d\ude00`, `\ud83d`, `\ude00\ud83d\ude00`, `\ud83d\u0041`, `\ud83d\\u0041`,
	} {
		f.Add(inside)
	}
	f.Fuzz(func(t *testing.T, inside string) {
		quoted := []byte(`"` + inside + `"`)
		value, err := Parse(quoted)
		if err != nil {
			return
		}
		var want string
		if err := json.Unmarshal(quoted, &want); err != nil || value.Text() != want || string(value.Bytes()) != want {
			t.Errorf("got %q, want %q and %v", value.Text(), want, err)
		}
	})
}
