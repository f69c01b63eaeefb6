package gtid

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/uuid"
)

const (
	a = "0a000000-0000-0000-0000-000000000001"
	b = "b0000000-0000-0000-0000-000000000002"
)

func mustParse(t *testing.T, text string, mariaDB bool) *Set {
	t.Helper()
	s, err := Parse(text, mariaDB)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestText(t *testing.T) {
	for _, c := range []struct {
		text, want string
		mariaDB    bool
	}{
		{"", "", false},
		{b + ":7,\n" + strings.ToUpper(a) + ":1-5:9", a + ":1-5:9," + b + ":7", false},
		{a + ":4-6:1-3:9:5-8", a + ":1-9", false},
		{a + ":1-2:Zed:3:abc:1-4," + a + ":zed:4", a + ":1-2:abc:1-4:zed:3-4", false},
		{a + ":only:1", a + ":only:1", false},
		{"", "", true},
		{"10-2-7,0-1-18446744073709551615", "0-1-18446744073709551615,10-2-7", true},
	} {
		if got := mustParse(t, c.text, c.mariaDB).String(); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
	for _, bad := range []string{a, a + ":", a + ":tag", a + ":0", a + ":5-3", a + ":1-2-3", "x:1", "0-1-2"} {
		if s, err := Parse(bad, false); err == nil {
			t.Errorf("%q is read as %s", bad, s)
		}
	}
	if s, err := Parse(a+":1", true); err == nil {
		t.Errorf("MySQL's set is read as MariaDB's %s", s)
	}
}

func TestEncoding(t *testing.T) {
	source := strings.ReplaceAll(a, "-", "")
	const one, three, five = "0100000000000000", "0300000000000000", "0500000000000000"
	for text, want := range map[string]string{
		"":            "0000000000000000",
		a + ":3-4":    one + source + one + three + five,
		a + ":ab:3-4": "0101000000000001" + source + "046162" + one + three + five,
	} {
		if got := hex.EncodeToString(mustParse(t, text, false).Encode()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMariaDBKeepsTheLatestOfEachDomain(t *testing.T) {
	s := mustParse(t, "0-1-5,1-1-9", true)
	s.Add(ID{MariaDB: true, Domain: 0, Server: 2, Number: 6})
	if s.String() != "0-2-6,1-1-9" {
		t.Error(s)
	}
	for other, want := range map[string]bool{"": true, "0-1-6": true, "0-2-7": false, "1-1-9,2-1-1": false} {
		if s.Contains(mustParse(t, other, true)) != want {
			t.Errorf("%s contains %q: want %v", s, other, want)
		}
	}
}

const highestRandom = 24

func randomID(rng *rand.Rand) ID {
	return ID{
		Source: uuid.UUID{byte(rng.IntN(2))},
		Tag:    []string{"", "", "t"}[rng.IntN(3)],
		Number: 1 + rng.Uint64N(highestRandom),
	}
}

func randomSet(rng *rand.Rand, most int) (*Set, map[ID]bool) {
	s, members := &Set{}, map[ID]bool{}
	for range rng.IntN(most) {
		id := randomID(rng)
		s.Add(id)
		members[id] = true
	}
	return s, members
}

func TestSetActsAsAMap(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s, members := randomSet(rng, 300)
		for range 100 {
			if id := randomID(rng); s.Has(id) != members[id] {
				t.Fatalf("%s has %s: want %v", s, id, members[id])
			}
		}

		other, otherMembers := randomSet(rng, 20)
		contains := true
		for id := range otherMembers {
			contains = contains && members[id]
		}
		if s.Contains(other) != contains {
			t.Fatalf("%s contains %s: want %v", s, other, contains)
		}

		// The text does not depend on the order or the size of what was added.
		union := &Set{}
		for _, ids := range []map[ID]bool{members, otherMembers} {
			for id := range ids {
				union.Add(id)
			}
		}
		if err := other.AddEncoded(s.Encode()); err != nil || other.String() != union.String() {
			t.Fatalf("got the union %s, want %s: %v", other, union, err)
		}
		mustSurviveBothForms(t, s)
	}
}

func mustSurviveBothForms(t *testing.T, s *Set) {
	t.Helper()
	decoded := &Set{}
	if err := decoded.AddEncoded(s.Encode()); err != nil {
		t.Fatal(s, err)
	}
	for _, again := range []*Set{decoded, mustParse(t, s.String(), false)} {
		if again.String() != s.String() || !again.Contains(s) || !s.Contains(again) {
			t.Fatalf("%s became %s", s, again)
		}
	}
}

func TestTheNextTransactionCostsNoAllocation(t *testing.T) {
	s, id := &Set{}, ID{Source: uuid.MustParse(a)}
	allocations := testing.AllocsPerRun(100, func() {
		id.Number++
		s.Add(id)
	})
	if allocations > 0 || s.String() != a+":1-101" {
		t.Error(allocations, s)
	}
}

func FuzzSet(f *testing.F) {
	for _, text := range []string{a + ":1-5:7:tag:2," + b + ":9223372036854775807", "0-1-5,2-3-4"} {
		f.Add([]byte(text))
		if s, err := Parse(text, false); err == nil {
			f.Add(s.Encode())
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := Parse(string(data), false); err == nil {
			mustSurviveBothForms(t, s)
		}
		if s := new(Set); s.AddEncoded(data) == nil {
			mustSurviveBothForms(t, s)
		}
		if s, err := Parse(string(data), true); err == nil && mustParse(t, s.String(), true).String() != s.String() {
			t.Errorf("%s does not read as itself", s)
		}
	})
}
