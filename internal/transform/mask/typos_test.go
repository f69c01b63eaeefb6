package mask

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// textTable reads a layout such as "users id email". The first column is the key.
func textTable(layout string) *change.Table {
	names := strings.Fields(layout)
	table := &change.Table{Database: "shop", Name: names[0]}
	for _, name := range names[1:] {
		table.Columns = append(table.Columns, change.Column{Name: name, Type: change.Type{Kind: change.Text}})
		table.Key = []int{0}
	}
	return table
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func watching(t *testing.T, memory Memory, rules ...string) *Masker {
	m := newMasker(t)
	if memory != nil {
		m.Memory = memory
	}
	var err error
	m.Columns, err = ParseRules("--mask", rules)
	must(t, err)
	must(t, m.WatchRules())
	return m
}

// TestUntriedRules gives layouts in order. A ! marks the one that must fail.
func TestUntriedRules(t *testing.T) {
	for _, c := range [][2]string{
		{"users.emial", "orders id total; !users id email"},
		{`users\.secret`, "!users id token"},
		{"shop.users.secret", "orders id; !users id token"},
		{`users_\d+\.secret=hash`, "orders id; !users_7 id token"},
		{`.*\.users\.secret`, "orders id; !users id token"},
		{"(users|staff).(a|b)", "orders id; !staff id token"},
		{"emial", "users id; users id note; !users id note email"},
		{"emale", "!users id email"},
		{"email", "!users id user_email"},
		{"card_no", "!users id cardNo"},
		{"snn", "!users id ssn"},
		{`.*\.addrses`, "orders id total; !users id address"},
		{".*emial.*", "!users id work_email_2"},
		{"emial|addrses", "!users id address"},
		{"usres.email", "orders id email; !users id email"},
		{"user.emial", "!users id email"},
		{"users.email", "!app_users id email"},
		{"shp.users.email", "!users id email"},
		{"production.users.email", "!users id email"},
		{"server.shop.users.email", "!users id email"},
		{"shop.email", "!users id email"},
		{"users.(emial|name)", "!users id name email"},
		{"name|emial", "orders id name; !users id email"},
		{"(users|staff).(name|emial)", "!staff id name email"},
		{"email,name", "orders id; !users id name"},
		{"email:hash", "!users id email"},
		{"`users`.`email`", "!users id email"},
		{"“email”", "!users id email"},
		{"%email%", "!users id email"},
		{"after.email", "!users id email"},

		{"users.email", "orders id email user_email; users id email; users id; user id email"},
		{"email", "orders id detail email_verified; users id email emails; users id e_mail"},
		{"name", "orders id product_name; users id name"},
		{`shop\..*\.email`, "shop id; orders id; users id email"},
		{`\w+\.email`, "orders id; users id email"},
		{"shop.users.email", "shop id; users id email"},
		{".*_ssn", "orders id address reason; users id us_ssn"},
		{"users.(email|passport)", "users id email total"},
		{"(home_)?(email|address)", "users id email total; staff id home_address"},
		{"first name", "users id"},
		{"phnoe", "users id phone"}, // it is masked all the same
	} {
		m := watching(t, nil, c[0])
		for layout := range strings.SplitSeq(c[1], "; ") {
			layout, fails := strings.CutPrefix(layout, "!")
			_, err := m.Plan(textTable(layout))
			if fails != (err != nil) || fails && !strings.Contains(err.Error(), "matches no column") {
				t.Errorf("--mask %s on %s: %v", c[0], layout, err)
			}
		}
	}
}

func TestTheWaysOnFromAnUntriedRule(t *testing.T) {
	first := watching(t, nil, "emial")
	if _, err := first.Plan(textTable("users email")); err == nil {
		t.Fatal("the mistyped rule passed")
	}
	// The key was never written in the clear, so it may be masked now.
	_, err := watching(t, first.Memory, "users.email").Plan(textTable("users email"))
	must(t, err)
	// A rule that has matched in an earlier run is right.
	_, err = watching(t, first.Memory, "users.email").Plan(textTable("users id"))
	must(t, err)

	exempting := watching(t, nil, "email")
	exempting.Clear, err = pattern.Compile("--no-mask", []string{`shop\.lists\.emails`})
	must(t, err)
	_, err = exempting.Plan(textTable("lists id emails"))
	must(t, err)
}

func TestUntriedRulesForMembers(t *testing.T) {
	hide := func(memory Memory, rule, document string) error {
		m := watching(t, memory)
		var err error
		m.Members, err = ParseRules("--mask-json", []string{rule})
		must(t, err)
		must(t, m.documentMasker().recallRules())
		return m.documentMasker().documentHider(change.Type{Kind: change.JSON})(new(change.Batch), &change.Value{Bytes: []byte(document)})
	}
	for _, c := range []struct {
		rule, document string
		fails          bool
	}{
		{"emial", `{"a":[{"email":"x"}]}`, true},
		{"emial", `["{\"email\":\"x\"}"]`, true},
		{"email", `{"userEmail":"x"}`, true},
		{"profile.email", `{"profile":{"email":"x"}}`, true},
		{"emial|pin", `{"pin":1,"email":"x"}`, true},
		{"email,pin", `{"pin":1}`, true},
		{"email|pin", `{"pin":1,"total":2}`, false},
		{"email", `{"emails":1,"email":"x"}`, false},
		{"email", `{"emails":1,"a":"{\"b\":1}","email":"x"}`, false},
		{"email", `{"total":1,"detail":"emial"}`, false},
	} {
		if err := hide(nil, c.rule, c.document); c.fails != (err != nil) {
			t.Errorf("--mask-json %s on %s: %v", c.rule, c.document, err)
		}
	}

	memory := newMasker(t).Memory
	for range 2 {
		if hide(memory, "email", `{"emails":1}`) == nil {
			t.Error("a rule that never matched passed")
		}
	}
	must(t, hide(memory, "email", `{"email":"x"}`))
	must(t, hide(memory, "email", `{"emails":1}`))
	// The first release did not note whether a rule had matched.
	memory.SetTableMasks(membersEntry, []byte(`{"columns":null,"methods":{"pin":"drop"}}`))
	must(t, hide(memory, "pin", `{"pid":1}`))
}

func TestSurveyFindsAMistypedAlternative(t *testing.T) {
	for rule, fails := range map[string]bool{"users.(emial|name)": true, "email|name|passport": false, "emails?|name": false} {
		m := newMasker(t)
		var err error
		m.Columns, err = ParseRules("--mask", []string{rule})
		must(t, err)
		if err := m.Survey([]*change.Table{textTable("users id name email")}, false); fails != (err != nil) {
			t.Errorf("--mask %s: %v", rule, err)
		}
	}
}

func TestBrokenDocumentsAreEncryptedWhole(t *testing.T) {
	for text, leaks := range map[string]bool{
		`{"phone":"138","x":NaN}`: true, "\ufeff" + `{"phone":"138"}`: true, `{"a":[{"mobile" : "138`: true,
		`{"phone":"138"}{"phone":"138"}`: true, `{'phone': '138'}`: true, `{"a":"{\"電話\":138}",}`: true,
		`{"total":138,}`: false, `[note] phone: 138`: false,
	} {
		got, err := newMasker(t).documentMasker().hideInText([]byte(text), 0)
		if err != nil || leaks != strings.HasPrefix(string(got), "enc1") || !leaks && string(got) != text {
			t.Errorf("%s became %s: %v", text, got, err)
		}
	}
}

// alignmentDistance is the textbook's table, with swaps of neighbours.
func alignmentDistance(a, b string) int {
	var d [10][10]int
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func TestDistanceAgainstTheTextbook(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		letters := make([]byte, rng.IntN(8))
		for i := range letters {
			letters[i] = "abcd"[rng.IntN(4)]
		}
		return string(letters)
	}
	for range 3000 {
		first, second, name := word(), word(), word()
		a, err := compileAutomaton(first + "|" + second)
		must(t, err)
		want := min(alignmentDistance(first, name), alignmentDistance(second, name))
		// The automaton may also add a character between two that it swaps, which makes two edits of three.
		if got := a.distance(strings.ToUpper(name)); got > want || 3*got < 2*want {
			t.Fatalf("%s|%s is %d from %s, want %d", first, second, got, name, want)
		}
	}
}
