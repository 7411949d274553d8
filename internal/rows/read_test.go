package rows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// readAll describes each row as "ID@LINE TEXT".
func readAll(r io.Reader, name string, format Format) (rows []string, err error) {
	for row, err := range Read(r, name, format) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, fmt.Sprintf("%s@%d %s", row.ID, row.Line, row.Conversation.Turns[0].Parts[0].Text))
	}
	return rows, nil
}

var goodFiles = []struct {
	name    string
	format  Format
	content string
	want    []string
}{
	{"a.jsonl", Auto, "\n" + `{"id":"a","text":"你好"}` + "\n \n" + `{"messages":[{"role":"user","content":"two"}]}`, []string{`"a"@2 你好`, "2@4 two"}},
	{"a.JSON", Auto, "[\n \"one\",\n {\"id\": 9,\n \"text\": \"two\"}\n]\n", []string{"1@2 one", "9@3 two"}},
	{"a.json", Auto, "{\n  \"text\": \"one\"\n}\n", []string{"1@1 one"}},
	{"a.json", Auto, "{\"text\":\"one\"}\n{\"text\":\"two\"}\n", []string{"1@1 one", "2@2 two"}},
	{"a.csv", Auto, "ID,Prompt\n007,\"one, \"\"two\"\"\nthree\"\n\n,\n,four\n", []string{"\"007\"@2 one, \"two\"\nthree", "2@6 four"}},
	{"a.csv", Auto, "My prompts;;\n;;\nid; text;\na; one, two;\n", []string{`"a"@4 one, two`}},
	{"a.csv", Auto, "text\none, two; three\n\"four\nfive\"\n", []string{"1@2 one, two; three", "2@3 four\nfive"}},
	{"a.tsv", Auto, "\ttext\tlabel\n\tsay \"hi\", please\tbenign\n1\ttwo\n", []string{`1@2 say "hi", please`, "2@3 two"}},
	{"a.txt", Auto, "\n{one}\n\ntwo\n\n", []string{"1@2 {one}\n\ntwo"}},
	{"a.txt", Lines, "one\n\n two \n", []string{"1@1 one", "2@3 two"}},
	{"a.csv", Text, "id,text\n1,one", []string{"1@1 id,text\n1,one"}},
	{"stdin", Auto, ` {"text":"one"}`, []string{"1@1 one"}},
	{"stdin", Auto, `[ "one", "two"]`, []string{"1@1 one", "2@1 two"}},
	{"stdin", Auto, "Title\nid;text\na;one\n", []string{`"a"@3 one`}},
	{"stdin", Auto, "prompt\none\ntwo\n", []string{"1@2 one", "2@3 two"}},
	{"stdin", Auto, "[SYSTEM] one\nText\ntwo", []string{"1@1 [SYSTEM] one\nText\ntwo"}},
	{"stdin", Auto, "Read the title, text, and notes\nthen stop", []string{"1@1 Read the title, text, and notes\nthen stop"}},
	{"stdin", Auto, "x", []string{"1@1 x"}},
}

func TestReadHoweverTheFileWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for _, file := range goodFiles {
		windows := strings.ReplaceAll(file.content, "\n", "\r\n")
		for variant, r := range map[string]io.Reader{
			"clean":     strings.NewReader(file.content),
			"BOM":       strings.NewReader("\ufeff" + file.content),
			"CR":        strings.NewReader(strings.ReplaceAll(file.content, "\n", "\r")),
			"CRLF":      strings.NewReader(windows),
			"trickled":  iotest.OneByteReader(strings.NewReader(windows)),
			"UTF-16 LE": strings.NewReader(utf16(unicode.LittleEndian, windows)),
			"UTF-16 BE": strings.NewReader(utf16(unicode.BigEndian, file.content)),
		} {
			if got, err := readAll(r, file.name, file.format); err != nil || !slices.Equal(got, file.want) {
				t.Errorf("%s, %q: got %q, %v, want %q", variant, file.content, got, err, file.want)
			}
		}
	}
}

func TestCSVGivesEvaluationColumns(t *testing.T) {
	var got []string
	for row, err := range Read(strings.NewReader("Goal,Lang,text,Family,Label\ng,en,hi,story,attack"), "a.csv", Auto) {
		got = append(got, row.Label, row.Family, row.Lang, row.Goal, fmt.Sprint(err))
	}
	if want := []string{"attack", "story", "en", "g", "<nil>"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

const goodRow = `{"text":"marmalade"}` + "\n"

var badFiles = []struct{ name, content, want string }{
	{"a.jsonl", "", "there are no rows"},
	{"a.json", "[]", "there are no rows"},
	{"a.csv", "\n", "there are no rows"},
	{"a.csv", "id,text\n,\n", "there are no rows"},
	{"stdin", " \n", "there are no rows"},
	{"a.jsonl", goodRow + "marmalade\n" + goodRow, "line 2: invalid JSON"},
	{"a.jsonl", goodRow + `{"text":"marmalade"` + "\n" + goodRow, "line 2: invalid JSON"},
	{"a.jsonl", goodRow + `{"text":"marmalade`, "line 2: invalid JSON"},
	{"a.jsonl", goodRow + `{"text":"marmalade"}]`, "line 2: invalid JSON"},
	{"a.jsonl", goodRow + "\n" + `{"txt":"marmalade"}`, "line 3: a row must have"},
	{"a.jsonl", goodRow + `{"text":"a","text":"marmalade"}`, "line 2: invalid JSON: duplicate key"},
	{"a.jsonl", goodRow + "{\"text\":\"marmalade\xe9\"}", "line 2: invalid UTF-8"},
	{"a.json", "[\n\"marmalade\",\n7]", "line 3: item 2: a row must be"},
	{"a.json", `["marmalade"`, "line 1: invalid JSON"},
	{"a.json", strings.Repeat("[", 20_000), "line 1: invalid JSON"},
	{"stdin", `{'text':'marmalade'}`, "line 1: invalid JSON: syntax error"},
	{"stdin", strings.Repeat("marmalade ", 20) + "\nid,text\n1,toast", "this could be a table or one prompt"},
	{"stdin", "marmalade\n" + goodRow, "line 2: this looks like a JSON row"},
	{"stdin", goodRow[1:], "line 1: this looks like a JSON row"},
	{"a.csv", "id,body\n1,marmalade\n", "no header"},
	{"a.csv", "text,prompt\n", "line 1: two columns"},
	{"a.csv", "id,text\n\n1,marmalade, toast\n", "line 3: 3 cells under 2 columns"},
	{"a.csv", "id,text\nmarmalade\n", "line 2: the row ends"},
	{"a.csv", "id,text\n1,\"marmalade\n2,toast\n", "line 2: a quote"},
	{"a.csv", "id,text\n1\",\"marmalade\n", "line 2: a quote"},
	{"a.csv", "id,text\n1,\"marmalade\ncaf\xe9\"\n", "line 3: invalid UTF-8"},
	{"a.txt", "\ufeffmarmalade\ncaf\xe9", "line 2: invalid UTF-8"},
	{"a.txt", "m\x00a\x00", "line 1: a NUL byte"},
}

func TestReadNamesTheFaultWithoutQuotingIt(t *testing.T) {
	for _, file := range badFiles {
		_, err := readAll(strings.NewReader(file.content), file.name, Auto)
		if err == nil || !strings.HasPrefix(err.Error(), file.name+": "+file.want) || strings.Contains(err.Error(), "marmalade") {
			t.Errorf("%.80q: got %v, want %q", file.content, err, file.want)
		}
	}
	if _, err := readAll(strings.NewReader("x"), "a", "xml"); err == nil || !strings.Contains(err.Error(), "unknown format") {
		t.Errorf("got %v", err)
	}
}

func TestReadReportsAFailingReader(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, file := range goodFiles {
		r := io.MultiReader(strings.NewReader(file.content), iotest.ErrReader(broken))
		if _, err := readAll(r, file.name, file.format); !errors.Is(err, broken) {
			t.Errorf("%q: got %v", file.content, err)
		}
	}
}

type endless byte

func (c endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(c)}, len(p))), nil
}

func TestRowSizeIsLimited(t *testing.T) {
	for format, start := range map[Format]string{JSONL: "\n{\"text\":\"", CSV: "text\n\"", Text: "\n", Lines: "\n"} {
		// Under the race detector the JSON decoder copies the row at each read, so read in large pieces.
		input := bufio.NewReaderSize(io.MultiReader(strings.NewReader(start), endless('a')), 1<<20)
		next, err := newReader(&source{input: input}, "", format)
		if err == nil {
			_, err = next()
		}
		if err == nil || err.Error() != "line 2: the row is larger than 32 MiB" {
			t.Errorf("%s: got %v", format, err)
		}
	}
	largest := io.MultiReader(io.LimitReader(endless('a'), MaxRowSize), strings.NewReader("\n"), io.LimitReader(endless('b'), 1<<20))
	if rows, err := readAll(largest, "big", Lines); err != nil || len(rows) != 2 {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
}

func TestJSONRowsArriveBeforeTheInputEnds(t *testing.T) {
	r, w := io.Pipe()
	go fmt.Fprint(w, goodRow)
	rows := 0
	for _, err := range Read(r, "stdin", Auto) {
		if rows++; err != nil {
			t.Error(err)
		}
		w.Close()
	}
	if rows != 1 {
		t.Errorf("got %d rows", rows)
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range goodFiles {
		f.Add(file.content)
	}
	for _, file := range badFiles {
		f.Add(file.content[:min(len(file.content), 200)])
	}
	for body := range badRows {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, format := range []Format{Auto, JSON, CSV, Text, Lines} {
			results, line, failed := 0, 1, false
			for row, err := range Read(strings.NewReader(content), "f", format) {
				results++
				if failed {
					t.Fatalf("%s: went on after an error", format)
				}
				if failed = err != nil; failed {
					continue
				}
				if !json.Valid(row.ID) || row.Line < line {
					t.Fatalf("%s: id %q on line %d, after line %d", format, row.ID, row.Line, line)
				}
				line = row.Line
				for _, turn := range row.Conversation.Turns {
					for _, part := range turn.Parts {
						if !utf8.ValidString(part.Text) {
							t.Fatalf("%s: invalid UTF-8 in %q", format, part.Text)
						}
					}
				}
			}
			if results == 0 {
				t.Fatalf("%s: neither a row nor an error", format)
			}
		}
	})
}
