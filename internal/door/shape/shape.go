// Package shape holds the JSON that the command line and the doors share, so that a thing reads the same from each.
//
// It converts the public package's values, and does no I/O. Scripts depend on these fields: add some, but never
// remove one or change its meaning. docs/openapi.yaml describes them, and a test of the HTTP API holds it to these types.
//
// A type whose name ends in Line is the command line's form of a thing, where that cannot be the HTTP API's.
package shape

import "unicode/utf8"

// Data is bytes that somebody sent or wrote: as text if they are UTF-8, and otherwise as base64.
type Data struct {
	Text   *string `json:"text,omitempty"`
	Base64 []byte  `json:"base64,omitempty"`
}

// DataOf returns the form that suits data.
func DataOf(data []byte) Data {
	if utf8.Valid(data) {
		return Data{Text: new(string(data))}
	}
	return Data{Base64: data}
}

// Each converts a list. The result is never nil, which JSON would write as null.
func Each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
