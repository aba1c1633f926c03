package httpapi

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/door/shape"
)

func FuzzBody(f *testing.F) {
	type body struct {
		Name  string        `json:"name"`
		Names []string      `json:"names"`
		Data  []byte        `json:"data"`
		Count *uint64       `json:"count"`
		TTL   shape.Seconds `json:"ttl"`
	}
	seeds := []string{`{"name":"lift/3","names":["a","\u00e9"],"data":"AAE=","count":7,"ttl":1.5}`, "\ufeff{\"ttl\":\"90s\"}\r\n"}
	fuzzing.Run(f, 2000, seeds, func(t *testing.T, data []byte) {
		var got, again body
		if fuzzing.Refused(t, decodeJSON(data, &got), fault.Invalid) {
			return
		}
		if got.TTL < 0 {
			t.Fatalf("the time is %d", got.TTL)
		}
		got.TTL = 0 // it is written as a float, which may round
		text, _ := json.Marshal(got)
		if err := decodeJSON(text, &again); err != nil || !reflect.DeepEqual(got, again) {
			t.Fatalf("%+v comes back as %+v, %v", got, again, err)
		}
	})
}
