package httpapi

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/door/shape"
)

const (
	smallBody = 64 << 10
	// slowestUpload is the rate, in bytes a second, that a large body must keep up.
	slowestUpload = 64 << 10
)

// decode reads the body into in. An empty one is an empty object.
func (c *call) decode(in any) error {
	body, err := c.readBody()
	if err != nil {
		return err
	}
	return decodeJSON(body, in)
}

func (c *call) readBody() ([]byte, error) {
	tooLarge := fault.TooLarge.Errorf("the body has more than %d KiB, which is this route's limit", c.maxBody>>10)
	size := c.r.ContentLength
	if size > c.maxBody {
		return nil, tooLarge
	}
	if size < 0 { // no more than is allowed will be read
		size = c.maxBody
	}
	if size > smallBody {
		if err := c.reserve(size); err != nil {
			return nil, err
		}
	}
	c.watchdog.Stop()
	defer c.watchdog.Reset(patience)
	_ = c.control.SetReadDeadline(time.Now().Add(ioPatience + time.Duration(size/slowestUpload)*time.Second))
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, c.maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the body did not arrive whole, or in time; send it again")
	}
	// From now on the server reads only to notice a hang-up, and would take a deadline for one.
	_ = c.control.SetReadDeadline(time.Time{})
	return body, nil
}

// decodeJSON takes a body however a shell or an editor saved it, and names what is wrong with it.
func decodeJSON(body []byte, in any) error {
	body, err := toUTF8(body)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(in)
	if errors.Is(err, io.EOF) { // it is empty
		return nil
	}
	if err != nil {
		return explainJSON(err, reflect.TypeOf(in).Elem())
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fault.Invalid.Errorf("the body goes on after its JSON object; send one object")
	}
	return checkNothingLost(body)
}

// toUTF8 returns a body in UTF-8, with no byte-order mark.
func toUTF8(body []byte) ([]byte, error) {
	if rest, ok := bytes.CutPrefix(body, []byte("\xff\xfe")); ok {
		return fromUTF16(rest, unicode.LittleEndian)
	}
	if rest, ok := bytes.CutPrefix(body, []byte("\xfe\xff")); ok {
		return fromUTF16(rest, unicode.BigEndian)
	}
	if !utf8.Valid(body) {
		return nil, fault.Invalid.Errorf("the body is not UTF-8; convert it, and send other bytes as base64")
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}

func fromUTF16(body []byte, order unicode.Endianness) ([]byte, error) {
	utf16 := unicode.UTF16(order, unicode.IgnoreBOM)
	// The decoder never fails, but puts U+FFFD for what it cannot read. Only the way back shows that.
	text, _ := utf16.NewDecoder().Bytes(body)
	back, _ := utf16.NewEncoder().Bytes(text)
	if !bytes.Equal(back, body) {
		return nil, fault.Invalid.Errorf("the body's UTF-16 has a lone surrogate, or is cut short; send valid Unicode")
	}
	return text, nil
}

// checkNothingLost refuses what package json has taken, but changed: it keeps only the last value of a key that is
// repeated, and puts U+FFFD for a lone surrogate. Two files could otherwise become one.
func checkNothingLost(body []byte) error {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(body)).ReadValue() // it reads a Buffer in place
	flaw, found := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !found:
		return nil
	case errors.Is(flaw, jsontext.ErrDuplicateName):
		return fault.Invalid.Errorf("the body has the key %.100q twice, at %.200q; give it once", flaw.JSONPointer.LastToken(), flaw.JSONPointer)
	default: // the two packages agree on all else
		return fault.Invalid.Errorf(`the string at %.200q has a lone surrogate, such as \udce9, which is no character; send valid Unicode`, flaw.JSONPointer)
	}
}

// explainJSON says in the caller's terms why a body could not be decoded as the given type.
func explainJSON(err error, body reflect.Type) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fault.Invalid.Errorf("the field %q must be %s", wrong.Field, describe(wrong.Type))
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return fault.Invalid.Errorf("a field that holds bytes is not standard base64 (%w)", err)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fault.Invalid.Errorf("the field %.100s is not known; this route takes %s", field, list(fieldNames(body)))
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid.Errorf("the body must be a JSON object")
	}
	return fault.Invalid.Errorf("the body is not JSON (%w); check its quotes", err)
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[shape.Seconds]():
		return secondsHint
	case t == reflect.TypeFor[[]byte]():
		return "a string of base64"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Map:
		return "an object"
	default:
		return "a whole number within its range"
	}
}

func fieldNames(t reflect.Type) (all []string) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			all = append(all, name)
		}
	}
	return all
}

func list(words []string) string {
	if len(words) == 0 {
		return "none"
	}
	return strings.Join(words, ", ")
}

const secondsHint = `a number of seconds, or a duration such as "90s" or "2m"`

func (c *call) checkQuery(known []string) error {
	query, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return fault.Invalid.Errorf("the query is malformed (%w); percent-encode its values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return fault.Invalid.Errorf("the parameter %.100q is not known; this route takes %s", name, list(known))
		}
		if len(query[name]) > 1 && name != repeatable {
			return fault.Invalid.Errorf("the parameter %q is given %d times; give it once", name, len(query[name]))
		}
	}
	return nil
}

// parameter returns the value of a parameter of the query, or nil if it is absent.
func parameter[T any](c *call, name, hint string, parse func(string) (T, bool)) (*T, error) {
	query := c.r.URL.Query()
	if !query.Has(name) {
		return nil, nil
	}
	value, ok := parse(query.Get(name))
	if !ok {
		return nil, fault.Invalid.Errorf("the parameter %q must be %s", name, hint)
	}
	return &value, nil
}

func (c *call) number(name string) (*uint64, error) {
	return parameter(c, name, "a whole number from 1 upwards", func(text string) (uint64, bool) {
		n, err := strconv.ParseUint(text, 10, 63)
		return n, err == nil && n > 0
	})
}

func (c *call) flag(name string) (*bool, error) {
	return parameter(c, name, "true or false", func(text string) (bool, bool) {
		b, err := strconv.ParseBool(text)
		return b, err == nil
	})
}

// idempotencyKey returns the caller's name for this attempt and its retries, or "".
func (c *call) idempotencyKey() (string, error) {
	given := c.r.Header.Values("Idempotency-Key")
	if len(given) == 0 {
		return "", nil
	}
	if len(given) > 1 || names.Check("key", given[0]) != nil {
		return "", fault.Invalid.Errorf("an Idempotency-Key is one line of 1 to %d bytes of UTF-8; a random UUID will do", names.MaxBytes)
	}
	return given[0], nil
}

// either returns the bytes of a value that may be given as text or as base64.
func either(text *string, binary []byte, textName, binaryName string) ([]byte, error) {
	if text == nil {
		return binary, nil
	}
	if binary != nil {
		return nil, fault.Invalid.Errorf("give %q or %q, not both", textName, binaryName)
	}
	return []byte(*text), nil
}
