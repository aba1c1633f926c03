package httpapi

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
)

func TestABodyIsReadHoweverItWasSaved(t *testing.T) {
	const body = "{\r\n\t\"names\": [\"türe\"], \"ttl\": \"1m30s\", \"wait\": 0.5, \"limit\": null\r\n}\r\n\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(body)
	for _, saved := range []string{body, "\ufeff" + body, little, big} {
		var ask acquisition
		err := decodeJSON([]byte(saved), &ask)
		if err != nil || ask.Names[0] != "türe" || *ask.TTL != shape.Seconds(90*time.Second) || *ask.Wait != shape.Seconds(time.Second/2) {
			t.Errorf("%q gave %+v, %v", saved, ask, err)
		}
	}
}

func TestABadBodyIsRefusedByName(t *testing.T) {
	for body, want := range map[string]string{
		`{"nick": "a"}`:        `the field "nick" is not known; this route takes name, service,`,
		`{"args": "a"}`:        `"args" must be an array`,
		`{"args": [1]}`:        `"args" must be a string`,
		`{"retries": 1.5}`:     `"retries" must be a whole number`,
		`{"once": "yes"}`:      `"once" must be true or false`,
		`{"timeout": "soon"}`:  `"timeout" must be a number of seconds`,
		`{"timeout": -1}`:      `"timeout" must be a number of seconds`,
		`{"timeout": "NaN"}`:   `"timeout" must be a number of seconds`,
		`{"timeout": 1e30}`:    `"timeout" must be a number of seconds`,
		`{"module": "a?"}`:     "base64",
		`{"name": "a"} {}`:     "goes on",
		`{"name": "a"`:         "not JSON",
		`{name: a}`:            "not JSON",
		`["a"]`:                "must be a JSON object",
		"{\"name\": \"\xfc\"}": "not UTF-8",
	} {
		if err := decodeJSON([]byte(body), new(submission)); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %s", body, err, want)
		}
	}
}

func TestABodyThatWouldBeChangedIsRefused(t *testing.T) {
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"name": "?"}`)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(`{"name": "?"}`)
	for body, want := range map[string]string{
		`{"args": ["a", "caf\udce9"]}`:                  `the string at "/args/1" has a lone surrogate`,
		`{"name": "\ud83d"}`:                            `the string at "/name" has a lone surrogate`,
		`{"name": "\ude00\ud83d"}`:                      "lone surrogate",
		`{"files": {"a\udce8": "", "a\udce9": ""}}`:     `at "/files" has a lone surrogate`,
		`{"name": "a", "name": "b"}`:                    `the key "name" twice`,
		`{"files": {"é": "", "\u00e9": ""}}`:            `the key "é" twice, at "/files/é"`,
		strings.Replace(little, "?\x00", "\xe9\xdc", 1): "lone surrogate",
		strings.Replace(big, "\x00?", "\xdc\xe9", 1):    "lone surrogate",
		"\ufeff{\"name\": \"\xfc\"}":                    "not UTF-8",
	} {
		if err := decodeJSON([]byte(body), new(submission)); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %s", body, err, want)
		}
	}
}

func TestABodyMayHaveAnyCharacter(t *testing.T) {
	const body = `{"name": "\ud83d\ude00 😀 \ufffd ` + "\ufffd" + ` \\udce9", "env": {"name": "", "NAME": ""}}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	for _, saved := range []string{body, wide} {
		var in submission
		if err := decodeJSON([]byte(saved), &in); err != nil || in.Name != "😀 😀 \ufffd \ufffd \\udce9" || len(in.Env) != 2 {
			t.Errorf("%q gave %+v, %v", saved, in, err)
		}
	}
}
