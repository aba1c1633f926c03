package web

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/clients/js"
	"github.com/baton/baton/internal/base/proto"
)

var update = flag.Bool("update", false, "rewrite clients/js/schema.js")

// used lists the fields that the client needs of messages that serve other purposes too. It takes the rest whole.
var used = map[string]string{
	"Frame":           "id reply_to error group identity auction agent cluster console",
	"IdentityFrame":   "challenge login enrol identity",
	"Identity":        "name role rights revoked suspended bearer_keys",
	"BearerKey":       "label",
	"Token":           "name role addresses pin secret fleet",
	"Voucher":         "name role rights token_key lifetime expires uses used",
	"Order":           "id made create_token create_fleet_token withdraw_token amend force",
	"Amendment":       "name revoke",
	"ClusterFrame":    "order",
	"Status":          "nodes entries places",
	"PlaceList":       "views unheard",
	"PlaceView":       "placement state behind copied",
	"Placement":       "prefix site no_copy move",
	"Move":            "site",
	"Node":            "name role address version site leader voter up seat",
	"LockParty":       "fence identity owner station shared age away reserved any",
	"AgentFrame":      "ask answer",
	"AgentAsk":        "site follow show schedules",
	"AgentAskFollow":  "id log_offset no_wait",
	"AgentAnswer":     "error news agents schedules",
	"AgentAnswerNews": "log",
	"AgentStatus":     "id name owner state urgency arrived ended step site why position exit_code route clones tally members line programs after",
	"AgentVisit":      "step site worker state started took",
	"WorkerStatus":    "name offer running waiting",
	"WorkerOffer":     "slots draining",
	"GroupFrame":      "page read credit stop",
	"GroupFrameRead":  "id cursor",
	"GroupFramePage":  "id start blocks error",
	"GroupCursor":     "group realm incarnation next",
	"GroupStart":      "incarnation next",
	"GroupBlock":      "first last kind sender time packed",
	"AuctionFrame":    "auction incarnation act outcome look snapshot bids bid_page seats seat_page blob parse catalogue enrol results sheet if_voided forecast ask_bill bill bills bill_page invoices",
}

var scalars = map[protoreflect.Kind]string{
	protoreflect.StringKind: "string", protoreflect.BytesKind: "Bytes", protoreflect.BoolKind: "boolean",
	protoreflect.Uint32Kind: "number", protoreflect.Uint64Kind: "bigint", protoreflect.Int64Kind: "bigint",
}

// schema holds the JavaScript for each message and enum, by name.
type schema struct {
	t               *testing.T
	messages, enums map[string]string
	types           map[string]string
}

func jsName(d protoreflect.Descriptor) string {
	name := strings.ReplaceAll(strings.TrimPrefix(string(d.FullName()), "baton."), ".", "")
	if name == "Error" || name == "Blob" { // JavaScript has its own
		return "Wire" + name
	}
	return name
}

func (s *schema) addMessage(m protoreflect.MessageDescriptor) string {
	name := jsName(m)
	if _, done := s.messages[name]; done {
		return name
	}
	s.messages[name] = ""
	wanted := strings.Fields(used[name])
	var rows, properties []string
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if len(wanted) > 0 && !slices.Contains(wanted, string(f.Name())) {
			continue
		}
		kind, js := f.Kind().String(), scalars[f.Kind()]
		switch {
		case f.Message() != nil && !f.IsMap():
			kind = s.addMessage(f.Message())
			js = kind
		case f.Enum() != nil && !f.IsList():
			kind = s.addEnum(f.Enum())
			js = kind
		case js == "" || f.IsPacked():
			s.t.Fatalf("clients/js/codec.js cannot encode %s", f.FullName())
		}
		label, property := "", f.JSONName()+": "+js
		if f.IsList() {
			label, property = ", 'repeated'", property+"[]"
		} else if f.HasPresence() {
			label, property = ", 'optional'", f.JSONName()+"?: "+js
		}
		rows = append(rows, fmt.Sprintf("%s: [%d, '%s'%s]", f.JSONName(), f.Number(), kind, label))
		properties = append(properties, property)
	}
	if len(rows) < len(wanted) {
		s.t.Fatalf("%s lacks one of %v", name, wanted)
	}
	s.messages[name], s.types[name] = strings.Join(rows, ", "), "{"+strings.Join(properties, ", ")+"}"
	return name
}

func (s *schema) addEnum(e protoreflect.EnumDescriptor) string {
	var rows, names []string
	for i := range e.Values().Len() {
		v := e.Values().Get(i)
		names = append(names, "'"+strings.ToLower(string(v.Name()))+"'")
		rows = append(rows, fmt.Sprintf("%d: %s", v.Number(), names[i]))
	}
	name := jsName(e)
	s.enums[name], s.types[name] = strings.Join(rows, ", "), strings.Join(names, " | ")
	return name
}

func lines(format string, entries map[string]string) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(&b, format+"\n", name, entries[name])
	}
	return b.String()
}

func TestSchemaIsCurrent(t *testing.T) {
	s := schema{t, map[string]string{}, map[string]string{}, map[string]string{}}
	var roots []string
	for _, m := range []proto.Message{&proto.Frame{}, &proto.Token{}, &proto.Order{}, &proto.AuctionAct{}, &proto.AuctionEvent{}, &proto.AuctionLink{}, &proto.AuctionCatalogue{}, &proto.AuctionProof{}} {
		roots = append(roots, fmt.Sprintf("%s: %[1]s", s.addMessage(m.ProtoReflect().Descriptor())))
	}
	want := "// Code generated from internal/base/proto by `go generate ./internal/door/web`. DO NOT EDIT.\n\n" +
		"/** @typedef {Uint8Array<ArrayBuffer>} Bytes */\n" + lines("/** @typedef {%[2]s} %[1]s */", s.types) +
		"/** @typedef {{" + strings.Join(roots, ", ") + "}} Roots */\n\n" +
		"/** @type {Record<string, Record<string, [number, string, ('optional' | 'repeated')?]>>} */\n" +
		"export const messages = {\n" + lines("  %s: {%s},", s.messages) + "};\n\n" +
		"/** @type {Record<string, Record<number, string>>} */\n" +
		"export const enums = {\n" + lines("  %s: {%s},", s.enums) + "};\n"
	if *update {
		if err := os.WriteFile("../../../clients/js/schema.js", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got, _ := js.Modules.ReadFile("schema.js"); strings.ReplaceAll(string(got), "\r", "") != want {
		t.Error("clients/js/schema.js does not match the .proto files; run `go generate ./internal/door/web`")
	}
}
