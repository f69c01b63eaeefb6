package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func newMasker(t testing.TB) *Masker {
	keys, err := Load("testdata/format1.json")
	memory := new(decisions.Store)
	if err := cmp.Or(err, memory.Load(nil)); err != nil {
		t.Fatal(err)
	}
	return &Masker{Keys: keys, Memory: memory, Log: slog.New(slog.DiscardHandler)}
}

// TestStoredValues holds what users have stored: these tokens must open, and stay the same, in every release.
func TestStoredValues(t *testing.T) {
	keys, plain := newMasker(t).Keys, []byte("13800138000")
	const deterministic, random = "enc1s:Adal03gXwOzpOl9T3k2fe5o-FdqDkhgV1rJjv_KPkOE", "enc1s:AbyQLODqwsLRa0T-V5weZEt0ulClNbxUT1N_nzUg_ul4FlTpzFcKNmlGuJ4"
	for method, want := range map[Method]string{Encrypt: deterministic, Hash: "hash1:UPuWZ4ReRQobXUKBDLjZ6_2puYS3nDbat1nVEsnTPJM", Redact: "********000"} {
		if got, err := keys.appendToken(nil, method, holdsText, plain); string(got) != want {
			t.Errorf("%s gives %s, %v", method, got, err)
		}
	}
	for _, token := range []string{deterministic, random} {
		if got, err := keys.Decrypt([]byte(token)); !bytes.Equal(got, plain) {
			t.Errorf("%s opens as %q, %v", token, got, err)
		}
	}
}

func TestPersonalNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: "phone userPhone PHONE_NO phone2 home-phone ID_CARD idCard IDCard userIDCardNo idcard phones 客户phone " +
			"telephone cellphone phonenumber mobile idcardno TELEPHONE telphone userphone homephone mobilephone phoneno " +
			"phonenum mobileNo mobileno mobile_number user_mobile usermobile mobile2 mobile_backup tel contact_tel telno " +
			"msisdn IDCARDNUM id_cardno useridcard identity_card identityNo id_no idNumber national_id sfzh 手机号 联系电话 身份证号",
		false: "headphone_qty iphone phonetic valid_card card_id paid_card id headphones earphone microphone smartphone " +
			"saxophone automobile automobile_no immobile is_mobile isMobile ismobile has_telephone hasmobile mobile_os " +
			"mobile_app_version mobile_verified mobile_url telephone_type hotel intel telemetry mobility validcard paidcard " +
			"grid_no valid_number 手机型号 电话类型 是否绑定手机",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, kind := range []change.Kind{change.Int, change.Text} {
				if IsPersonal(change.Column{Name: name, Type: change.Type{Kind: kind}}) != want {
					t.Errorf("%s: want %t", name, want)
				}
			}
			if method := newMasker(t).documentMasker().memberRule([]byte(name)).method; (method != "") != want {
				t.Errorf("the member %s: want %t", name, want)
			}
		}
	}
	for _, name := range []string{"is_phone", "hasPhone"} {
		if IsPersonal(change.Column{Name: name, Type: change.Type{Kind: change.Int}}) {
			t.Errorf("the integer %s is masked", name)
		}
	}
}

// TestRenames gives layouts in order. A * marks the columns that must be masked.
func TestRenames(t *testing.T) {
	for _, layouts := range []string{
		"id phone* note; id contact* note; id note tel*; id note tel* extra",
		"id phone* note; id old* note phone*",
		"id phone* note; id old* phone* note",
		"id phone* note; id note* phone*",
		"id phone* note; first id phone* after note last",
		"id phone* a b; id a b; id a b later; id a b later phone*",
		"id phone* a b; id a b phone*",
	} {
		m := newMasker(t)
		for layout := range strings.SplitSeq(layouts, "; ") {
			table := &change.Table{Name: "t"}
			for name := range strings.FieldsSeq(strings.ReplaceAll(layout, "*", "")) {
				table.Columns = append(table.Columns, change.Column{Name: name, Type: change.Type{Kind: change.Text}})
			}
			plan, err := m.Plan(table)
			if err != nil {
				t.Fatal(err)
			}
			for i, name := range strings.Fields(layout) {
				if plan.Table.Columns[i].Masked != strings.HasSuffix(name, "*") {
					t.Errorf("%s: %s in %s", layouts, name, layout)
				}
			}
		}
	}
}

// meaning parses JSON, and documents in its strings too. It calls leak for a personal member in the clear.
func meaning(text []byte, depth int, leak func(string)) (parsed any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed) // it is valid
	var walk func(any) any
	walk = func(v any) any {
		switch v := v.(type) {
		case string:
			if depth < mostQuoting && strings.Contains(v, "{") && json.Valid([]byte(v)) {
				return meaning([]byte(v), depth+1, leak)
			}
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		case map[string]any:
			for name, member := range v {
				if spelled := fmt.Sprint(member); name == "phone" && !strings.HasPrefix(spelled, "enc1") && !slices.Contains([]string{"<nil>", "true", "false", "0", "1"}, spelled) {
					leak(spelled)
				}
				v[name] = walk(member)
			}
		}
		return v
	}
	return walk(parsed)
}

// FuzzDocument wants no personal member left, and the document back from Unmask.
func FuzzDocument(f *testing.F) {
	f.Add(`{"a":[{"phone":"1\"2"},{"\u0070hone":12.50}],"phone":{"x":["}",{}]},"b":"phone","id_card":null,"":""}`)
	f.Add(`["{\"phone\": \"x\\\"y\",\"n\":\"{\\\"phone\\\":5}\"}",""]`)
	m := newMasker(f)
	hide := m.documentMasker().documentHider(change.Type{Kind: change.JSON})
	f.Fuzz(func(t *testing.T, text string) {
		if !rawjson.Valid([]byte(text)) || strings.Contains(text, "enc1") {
			return
		}
		v, back := change.Value{Bytes: rawjson.AppendCompact(nil, []byte(text))}, new(bytes.Buffer)
		if err := hide(new(change.Batch), &v); err != nil || !json.Valid(v.Bytes) {
			t.Fatalf("%s: %v", v.Bytes, err)
		}
		meaning(v.Bytes, 0, func(value string) { t.Errorf("%s is left in %s", value, v.Bytes) })
		err := m.Keys.Unmask(back, bytes.NewReader(v.Bytes), nil)
		if ignore := func(string) {}; err != nil || !json.Valid(back.Bytes()) || !reflect.DeepEqual(meaning(back.Bytes(), 0, ignore), meaning([]byte(text), 0, ignore)) {
			t.Errorf("%s came back as %s: %v", v.Bytes, back, err)
		}
	})
}
