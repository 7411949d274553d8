package store

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

func scratchFile(t testing.TB) string { return filepath.Join(t.TempDir(), "thymus.db") }

func TestBackupOfSQLite(t *testing.T) { runBackupContract(t, scratchFile, scratchFile) }

// runBackupContract moves a database from one kind to another.
func runBackupContract(t *testing.T, newSource, newTarget func(testing.TB) string) {
	for name, test := range map[string]func(t *testing.T, source, target string){
		"everything arrives":      everythingArrives,
		"every column arrives":    everyColumnArrives,
		"it is one snapshot":      itIsOneSnapshot,
		"data is never replaced":  dataIsNeverReplaced,
		"an old schema moves on":  anOldSchemaMovesOn,
		"a failed load is undone": aFailedLoadIsUndone,
	} {
		t.Run(name, func(t *testing.T) { test(t, newSource(t), newTarget(t)) })
	}
}

func backupOf(t *testing.T, dsn string) []byte {
	var file bytes.Buffer
	must(Backup(t.Context(), dsn, &file))
	return file.Bytes()
}

func restoreTo(t *testing.T, dsn string, file []byte) error {
	_, err := Restore(t.Context(), dsn, bytes.NewReader(file), int64(len(file)))
	return err
}

func addRule(t *testing.T, s *Store, app, id string) {
	entry := rule.Entry{
		Rule:      rule.Rule{ID: id, Method: awkward, Origin: rule.Learned},
		Placement: rule.Placement{Stage: rule.Canary, Weight: 1, Share: 0.05, Born: noon},
		Matchers:  []rule.Matcher{rule.NewMatcher(id, rule.Fragments, awkward, 2)},
	}
	must(s.Commit(t.Context(), must(s.Position(t.Context())).Head, Update{
		Revision: rule.Revision{App: app, Actor: "ada", Time: noon, Changes: []rule.Change{{Entry: entry, Reason: "taught"}}},
		Samples:  []rule.Sample{{ID: "s-" + id, Text: awkward}},
	}))
}

func inUse(t *testing.T, dsn string) *Store {
	s, ctx := open(t, dsn), t.Context()
	must(s.Key(ctx))
	addRule(t, s, app, "r-1")
	addRule(t, s, "shop", "r-1")
	must(s.Commit(ctx, 2, Update{Revision: rule.Revision{App: app, Time: noon}, Withdrawn: []string{"s-r-1"}, Note: "undid revision 1"}))
	noError(t, s.AddToken(ctx, Token{Name: "ada", Role: "view", Hash: []byte{0, 1, 255}, Created: noon}))
	noError(t, s.Report(ctx, rule.Incident{ID: "i-1", App: app, Caller: "c-1", Conversation: chat.FromText("密码"), Time: noon, Expires: noon.Add(time.Hour)}))
	noError(t, s.AddDecisions(ctx, []Record{{Decision: chat.Decision{ID: "d-1", Action: chat.Refuse, Rules: []string{"r-1"}}, App: app, Caller: "c-1", Time: noon, Expires: noon.Add(time.Hour)}}))
	return s
}

// seen is what a store's users can see of it.
func seen(t *testing.T, s *Store) []any {
	ctx := t.Context()
	job, found, err := s.ClaimJob(ctx, app, noon, 0)
	noError(t, err)
	return []any{
		must(s.Key(ctx)), must(s.Position(ctx)), must(s.Policy(ctx, app)), must(s.Policy(ctx, "shop")), must(s.Log(ctx, app, math.MaxInt64, 10)),
		must(s.Samples(ctx, "shop", 0)), must(s.Tokens(ctx)), must(s.Incidents(ctx, app, noon, 10)), must(s.Decision(ctx, "d-1")),
		must(s.Counts(ctx, app, noon)), job, found,
	}
}

func everythingArrives(t *testing.T, source, target string) {
	before := inUse(t, source)
	noError(t, restoreTo(t, target, backupOf(t, source)))
	after := open(t, target)
	if got, want := seen(t, after), seen(t, before); !reflect.DeepEqual(got, want) || want[len(want)-1] != true {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	addRule(t, after, app, "r-2")
}

// everyColumnArrives fills every table, so that it also covers those of later migrations.
func everyColumnArrives(t *testing.T, source, target string) {
	before, tables := open(t, source), must(layoutAt(t.Context(), latestVersion()))
	for _, table := range tables {
		for n, values := range []map[string]any{
			{"TEXT": "007", "BYTEA": []byte(awkward), "BIGINT": int64(math.MinInt64), "DOUBLE PRECISION": 0.1 + 0.2, "BOOLEAN": true},
			{"TEXT": "", "BYTEA": []byte{}, "BIGINT": int64(0), "DOUBLE PRECISION": 1.0, "BOOLEAN": false},
			{"TEXT": "密码", "BYTEA": []byte("12"), "BIGINT": int64(math.MaxInt64), "DOUBLE PRECISION": 1e-300, "BOOLEAN": true},
		} {
			var row []any
			for _, kind := range table.kinds {
				if row = append(row, values[kind]); values[kind] == nil {
					t.Fatalf("table %s has a %s, which backups have not been tried on", table.name, kind)
				}
			}
			if _, err := before.db.Exec(`INSERT INTO `+table.name+` VALUES `+placeholders(1, len(row)), row...); err != nil {
				t.Fatalf("row %d of %s: %v", n, table.name, err)
			}
		}
	}
	noError(t, restoreTo(t, target, backupOf(t, source)))
	after := open(t, target)
	if names := must(after.texts(t.Context(), must(connected(t, target)).listTables)); len(slices.DeleteFunc(names, func(name string) bool {
		return name == versionTable || strings.HasPrefix(name, "sqlite")
	})) != len(tables) {
		t.Errorf("a backup has %d tables of %q", len(tables), names)
	}
	for _, table := range tables {
		if got, want := rowsOf(t, after, table), rowsOf(t, before, table); !slices.Equal(got, want) || len(want) < 3 {
			t.Errorf("table %s:\ngot  %q\nwant %q", table.name, got, want)
		}
	}
}

func connected(t *testing.T, dsn string) (schema, error) {
	s, err := connect(dsn, true)
	t.Cleanup(func() { s.db.Close() })
	return s, err
}

// rowsOf reads a table as the store's own queries would, and not as a backup does.
func rowsOf(t *testing.T, s *Store, table table) (all []string) {
	rows := must(s.db.QueryContext(t.Context(), `SELECT * FROM `+table.name))
	defer rows.Close()
	for rows.Next() {
		var targets []any
		for _, kind := range table.kinds {
			targets = append(targets, map[string]any{"TEXT": new(string), "BYTEA": new(string), "BIGINT": new(int64), "DOUBLE PRECISION": new(float64), "BOOLEAN": new(bool)}[kind])
		}
		noError(t, rows.Scan(targets...))
		line := ""
		for _, target := range targets {
			line += fmt.Sprintf("%#v ", reflect.ValueOf(target).Elem())
		}
		all = append(all, line)
	}
	noError(t, rows.Err())
	slices.Sort(all)
	return all
}

// interrupting runs a function before its first write.
type interrupting struct {
	bytes.Buffer
	first func()
}

func (w *interrupting) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.first()
	}
	return w.Buffer.Write(p)
}

func itIsOneSnapshot(t *testing.T, source, target string) {
	server := inUse(t, source)
	want := must(server.Policy(t.Context(), app))
	file := &interrupting{first: func() { addRule(t, server, app, "r-later") }}
	must(Backup(t.Context(), source, file))
	noError(t, restoreTo(t, target, file.Bytes()))
	if got := must(open(t, target).Policy(t.Context(), app)); !reflect.DeepEqual(got, want) || must(server.Position(t.Context())).Head != 4 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func dataIsNeverReplaced(t *testing.T, source, target string) {
	inUse(t, source)
	must(open(t, target).Key(t.Context()))
	before := backupOf(t, target)
	if err := restoreTo(t, target, backupOf(t, source)); err == nil || !strings.Contains(err.Error(), "holds data") || !bytes.Equal(backupOf(t, target), before) {
		t.Errorf("got %v", err)
	}
}

func anOldSchemaMovesOn(t *testing.T, source, target string) {
	old := must(connected(t, source))
	noError(t, old.migrateTo(t.Context(), 1))
	must(old.db.Exec(`INSERT INTO revisions VALUES (1, 'default', $1, 0, '')`, []byte("ada")))
	must(old.db.Exec(`INSERT INTO samples VALUES ('default', 's-1', 1, 0, $1, $2)`, []byte{}, []byte(awkward)))
	file := backupOf(t, source)
	if version := must(old.currentVersion(t.Context())); version != 1 {
		t.Errorf("the backup moved its source to schema %d", version)
	}
	noError(t, open(t, target).Close()) // Its schema is ahead, and it has no data.
	noError(t, restoreTo(t, target, file))
	// A later migration logs each sample that it finds.
	if log := must(open(t, target).Log(t.Context(), app, 2, 1)); len(log) != 1 || !slices.Equal(log[0].Added, []string{"s-1"}) {
		t.Errorf("got %+v", log)
	}
}

func resealed(unsealed []byte) []byte {
	sum := sha256.Sum256(unsealed)
	return slices.Concat(unsealed, sum[:])
}

func aFailedLoadIsUndone(t *testing.T, source, target string) {
	inUse(t, source)
	file := backupOf(t, source)
	header, stream, _ := bytes.Cut(file[:len(file)-sha256.Size], []byte("\n"))
	lists := must(zstd.DecodeTo(nil, stream))
	if err := restoreTo(t, target, resealed(zstd.EncodeTo(slices.Concat(header, []byte("\n")), lists[:len(lists)-1]))); err == nil {
		t.Fatal("a backup without its end was restored")
	}
	noError(t, restoreTo(t, target, file))
}

func TestABadBackupChangesNothing(t *testing.T) {
	source, target := scratchFile(t), scratchFile(t)
	inUse(t, source)
	file := backupOf(t, source)
	refused := func(bad []byte, want string) {
		t.Helper()
		err := restoreTo(t, target, bad)
		if _, made := os.Stat(target); err == nil || !strings.Contains(err.Error(), want) || made == nil {
			t.Fatalf("got %v, want %q and no database", err, want)
		}
	}
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 1 << (i % 8)
		refused(changed, "")
		refused(file[:i], "")
	}
	refused(file[:len(file)/2], "cut short")
	refused(append(slices.Clone(file), '\n'), "damaged")
	refused(resealed(fmt.Appendf(nil, backupHeader, backupFormat, latestVersion()+1)), "upgrade Thymus")
	refused(resealed(fmt.Appendf(nil, backupHeader, backupFormat+1, 1)), "upgrade Thymus")
}

func FuzzReadList(f *testing.F) {
	f.Add([]byte{tagText, 2, 'a', tagBytes, 0, tagNull, 0, tagBool, 2, tagInteger, 7, tagFloat, 9, tagEnd})
	f.Fuzz(func(t *testing.T, input []byte) {
		write := func(values []any) (out []byte) {
			for _, value := range values {
				out = must(appendValue(out, value, map[string]string{"[]uint8": "BYTEA"}[fmt.Sprintf("%T", value)]))
			}
			return append(out, tagEnd)
		}
		values, _, err := readList(bufio.NewReader(bytes.NewReader(input)))
		if err != nil {
			return
		}
		again, _, err := readList(bufio.NewReader(bytes.NewReader(write(values))))
		if err != nil || fmt.Sprintf("%#v", again) != fmt.Sprintf("%#v", values) {
			t.Fatalf("%#v came back as %#v, %v", values, again, err)
		}
	})
}
