package httpapi

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/docs"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/link/wire"
)

// part is any object of the OpenAPI file, with the fields that the test reads.
type part struct {
	Ref                  string `yaml:"$ref"`
	Name, In             string
	Type                 any
	Parameters           []*part
	RequestBody          *part `yaml:"requestBody"`
	Responses, Content   map[string]*part
	Schema, Items        *part
	Properties           map[string]*part
	AdditionalProperties *part   `yaml:"additionalProperties"`
	AllOf                []*part `yaml:"allOf"`
}

type spec struct {
	Paths      map[string]map[string]*part
	Components map[string]map[string]*part
}

func (s spec) resolve(p *part) *part {
	if p == nil || p.Ref == "" {
		return p
	}
	kind, name, _ := strings.Cut(strings.TrimPrefix(p.Ref, "#/components/"), "/")
	return cmp.Or(s.Components[kind][name], &part{Type: "unknown " + p.Ref})
}

// shape writes a schema as shapeOf writes a type.
func (s spec) shape(p *part) string {
	switch p = s.resolve(p); {
	case p.Items != nil:
		return "[" + s.shape(p.Items) + "]"
	case p.AdditionalProperties != nil:
		return "map of " + s.shape(p.AdditionalProperties)
	case p.Type != "object" && p.AllOf == nil:
		return fmt.Sprint(p.Type)
	}
	return fmt.Sprint(s.fields(p))
}

// fields returns the shapes of an object's properties, with those of the objects that it is made of.
func (s spec) fields(p *part) map[string]string {
	fields := map[string]string{}
	for _, object := range p.AllOf {
		maps.Copy(fields, s.fields(s.resolve(object)))
	}
	for name, field := range p.Properties {
		fields[name] = s.shape(field)
	}
	return fields
}

// body returns the shape of the JSON in a request or an answer.
func (s spec) body(p *part) string {
	if p = s.resolve(p); p != nil {
		if content := cmp.Or(p.Content["application/json"], p.Content["text/event-stream"]); content != nil {
			return s.shape(content.Schema)
		}
	}
	return shapeOf(reflect.TypeFor[none]())
}

func shapeOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[shape.Seconds]():
		return "[number string]"
	case kind == reflect.String, t == reflect.TypeFor[[]byte](), t == reflect.TypeFor[time.Time]():
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Pointer:
		return shapeOf(t.Elem())
	case kind == reflect.Slice:
		return "[" + shapeOf(t.Elem()) + "]"
	case kind == reflect.Map:
		return "map of " + shapeOf(t.Elem())
	case kind != reflect.Struct:
		return "integer"
	}
	fields := map[string]string{}
	for _, field := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); strings.Contains(options, "string") {
			fields[name] = "string"
		} else if !field.Anonymous {
			fields[name] = shapeOf(field.Type)
		}
	}
	return fmt.Sprint(fields)
}

// differences returns each way in which an OpenAPI file and the routes disagree.
func differences(t *testing.T, text string, routes []route) (found []string) {
	var s spec
	if err := yaml.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	described := map[string]*part{}
	for path, operations := range s.Paths {
		for method, operation := range operations {
			described[strings.ToUpper(method)+" "+path] = operation
		}
	}
	delete(described, "GET "+specPath)
	for _, r := range routes {
		name := r.method + " " + r.path
		compare := func(what, file, code string) {
			if file != code {
				found = append(found, fmt.Sprintf("%s, %s:\n file: %s\n code: %s", name, what, file, code))
			}
		}
		operation := described[name]
		if delete(described, name); operation == nil {
			found = append(found, name+" is not described")
			continue
		}
		parameters := map[string][]string{}
		for _, p := range operation.Parameters {
			p = s.resolve(p)
			parameters[p.In] = append(parameters[p.In], p.Name)
		}
		compare("query", fmt.Sprint(parameters["query"]), fmt.Sprint(r.query))
		compare("path", fmt.Sprint(parameters["path"]), strings.NewReplacer("{", "", "}", "").Replace(fmt.Sprint(regexp.MustCompile(`{\w+}`).FindAllString(r.path, -1))))
		compare("request", s.body(operation.RequestBody), shapeOf(r.in))
		compare("errors", s.body(operation.Responses["default"]), shapeOf(reflect.TypeFor[wire.Problem]()))
		for status, response := range operation.Responses {
			if status != "default" {
				compare(status, s.body(response), shapeOf(r.out))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(described)) {
		found = append(found, name+" is not served")
	}
	return found
}

func TestTheOpenAPIFileAgreesWithTheRoutes(t *testing.T) {
	for _, difference := range differences(t, docs.OpenAPI, routes) {
		t.Error(difference)
	}
	for code, status := range statuses {
		listed := regexp.MustCompile(fmt.Sprintf(`%d [^;]*\b%s\b`, status, string(code))).MatchString(docs.OpenAPI)
		if !listed {
			t.Errorf("the file does not say that %s gives %d", string(code), status)
		}
	}
}

func TestADisagreementIsFoundOnEitherSide(t *testing.T) {
	if differences(t, docs.OpenAPI, routes[1:]) == nil {
		t.Error("a route that is gone is not noticed")
	}
	if differences(t, docs.OpenAPI, append(slices.Clip(routes), route{method: "GET", path: "/v1/new"})) == nil {
		t.Error("a new route is not noticed")
	}
	for _, change := range [][2]string{{"valid_for:", "valid:"}, {"name: prefix", "name: start"}, {"Fence: {type: string", "Fence: {type: integer"}, {"exact:", "exactly:"}} {
		if differences(t, strings.Replace(docs.OpenAPI, change[0], change[1], 1), routes) == nil {
			t.Errorf("%q for %q is not noticed", change[1], change[0])
		}
	}
}
