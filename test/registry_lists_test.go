package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bufbuild/protocompile"

	"github.com/plainrow/plainrow/internal/testenv"
)

// strictRegistry has one rule of Confluent's registry, which Apicurio lacks: a Protobuf message may not be removed.
type strictRegistry struct {
	sync.Mutex
	t        *testing.T
	subjects map[string][]string
	// full also forbids what is a removal when seen from the new schema, as the level FULL does.
	full bool
}

func messageNames(t *testing.T, schema string) (names []string) {
	accessor := protocompile.SourceAccessorFromMap(map[string]string{"m.proto": schema})
	sources := &protocompile.SourceResolver{Accessor: accessor}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}
	files, err := compiler.Compile(t.Context(), "m.proto")
	if err != nil {
		t.Errorf("%v in\n%s", err, schema)
		return nil
	}
	for i := range files[0].Messages().Len() {
		names = append(names, string(files[0].Messages().Get(i).Name()))
	}
	return names
}

func (s *strictRegistry) removes(before, after string) bool {
	kept := messageNames(s.t, after)
	return slices.ContainsFunc(messageNames(s.t, before), func(name string) bool { return !slices.Contains(kept, name) })
}

func (s *strictRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	var request struct{ Schema string }
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		_, _ = fmt.Fprint(w, "[]")
		return
	}
	subject := strings.Split(r.URL.Path, "/")[2]
	versions := s.subjects[subject]
	if !slices.Contains(versions, request.Schema) {
		if len(versions) > 0 {
			earlier := versions[len(versions)-1]
			if s.removes(earlier, request.Schema) || s.full && s.removes(request.Schema, earlier) {
				http.Error(w, `{"error_code":409,"message":"MESSAGE_REMOVED"}`, http.StatusConflict)
				return
			}
		}
		s.subjects[subject] = append(versions, request.Schema)
	}
	_, _ = fmt.Fprintf(w, `{"id":%d}`, slices.Index(s.subjects[subject], request.Schema)+1)
}

// with runs do while no request is served.
func (s *strictRegistry) with(do func()) {
	s.Lock()
	defer s.Unlock()
	do()
}

func TestRegistryTakesAProtobufSchemaThatLostAList(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d, registry := newDatabase(t, server), &strictRegistry{t: t, subjects: map[string][]string{}}
		listening := httptest.NewServer(registry)
		defer listening.Close()
		change := func(statements string) {
			t.Helper()
			d.exec(statements)
			d.toKafka("?topic={name}", "--format", "protobuf", "--schema-registry", listening.URL).expect()
		}
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY,
			a BOOL[], b BYTEA[], c FLOAT8[], d FLOAT4[], e TIMESTAMPTZ[], f INT[], g TEXT[])`)
		// Files have the schema that earlier releases registered.
		folder := t.TempDir()
		run(t, "schema", d.url(), "--for", "protobuf", "--meta", "op", "--out", folder).records()
		earlier := contents(t, folder+"/public.t.proto")
		registry.with(func() { registry.subjects[d.name+"-value"], registry.full = earlier, true })
		change("INSERT INTO t VALUES (1)")

		registry.with(func() { registry.full = false })
		change("ALTER TABLE t DROP a, DROP b, DROP c, DROP d, DROP e, DROP f, DROP g; INSERT INTO t VALUES (2)")
		registry.with(func() { registry.full = true })
		change("ALTER TABLE t ADD h TEXT[]; INSERT INTO t VALUES (3, '{x}')")

		registry.with(func() {
			keys, values := registry.subjects[d.name+"-key"], registry.subjects[d.name+"-value"]
			if len(values) != 3 || messageNames(t, values[2])[0] != "Row" {
				t.Errorf("the values have the schemas %q", values)
			}
			if len(keys) != 1 || !slices.Equal(messageNames(t, keys[0]), []string{"Key"}) {
				t.Errorf("the keys have the schemas %q", keys)
			}
		})
	})
}
