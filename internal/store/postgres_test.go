//go:build e2e

package store

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"
)

// newSchema returns the URL of an empty schema, which is dropped after the test.
func newSchema(t testing.TB) string {
	t.Helper()
	server := os.Getenv("THYMUS_TEST_POSTGRES")
	if server == "" {
		t.Fatal("THYMUS_TEST_POSTGRES is not set: give it a URL, or run the tests through .ci/with-postgres")
	}
	name := "test_" + strings.ToLower(rand.Text())
	db := must(sql.Open("pgx", server))
	t.Cleanup(func() { db.Close() })
	must(db.Exec(`CREATE SCHEMA ` + name))
	t.Cleanup(func() { must(db.Exec(`DROP SCHEMA ` + name + ` CASCADE`)) })

	address := must(url.Parse(server))
	query := address.Query()
	query.Set("search_path", name)
	address.RawQuery = query.Encode()
	return address.String()
}

func TestPostgres(t *testing.T) {
	runContract(t, newSchema)
	runSharedContract(t, newSchema)
}

func BenchmarkPostgres(b *testing.B) { runBenchmarks(b, newSchema) }

func TestFailedLoginHidesThePassword(t *testing.T) {
	address := must(url.Parse(newSchema(t)))
	address.User = url.UserPassword("nobody", "sword/fish")
	_, err := Open(t.Context(), address.String())
	if err == nil || !strings.Contains(err.Error(), "nobody") || strings.Contains(err.Error(), "fish") {
		t.Errorf("got %v", err)
	}
}
