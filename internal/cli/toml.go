package cli

// This file reads the TOML of plans and configurations. TOML takes 3.10 for the number 3.1, and 0o755 for 493.
// Where text is wanted, as in an argument, that is not what the writer meant, so each value keeps how it was typed.

import (
	"fmt"
	"strconv"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/spf13/pflag"
)

// unquoted is a number, a date or a time.
type unquoted struct {
	typed string
	value any
}

// decodeTOML returns a document's tables and lists, whose values are each a string, a bool or an unquoted.
func decodeTOML(text []byte) (map[string]any, error) {
	var values, typed map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(quoteAll(text), &typed); err != nil {
		return nil, err
	}
	pair(values, typed)
	return values, nil
}

// quoteAll puts quotes around each number, date and time of a document that has been parsed once already.
func quoteAll(text []byte) []byte {
	var (
		parser unstable.Parser
		quoted []byte
		copied uint32
		visit  func(*unstable.Node)
	)
	visit = func(n *unstable.Node) {
		switch n.Kind {
		case unstable.Integer, unstable.Float, unstable.DateTime, unstable.LocalDateTime, unstable.LocalDate, unstable.LocalTime:
			quoted = append(quoted, text[copied:n.Raw.Offset]...)
			quoted = fmt.Appendf(quoted, "'%s'", parser.Raw(n.Raw))
			copied = n.Raw.Offset + n.Raw.Length
		default:
			children := n.Children()
			for children.Next() {
				visit(children.Node())
			}
		}
	}
	parser.Reset(text)
	for parser.NextExpression() {
		visit(parser.Expression())
	}
	return append(quoted, text[copied:]...)
}

// pair makes an unquoted of each number, date and time in value, in place. Typed is the same with those as strings.
func pair(value, typed any) any {
	switch value := value.(type) {
	case map[string]any:
		for key := range value {
			value[key] = pair(value[key], typed.(map[string]any)[key])
		}
	case []any:
		for i := range value {
			value[i] = pair(value[i], typed.([]any)[i])
		}
	case string, bool:
	default:
		return unquoted{typed: fmt.Sprint(typed), value: value}
	}
	return value
}

// spellingFor returns the way to write a value for a flag.
func spellingFor(flag *pflag.Flag) func(value any) string {
	if takesText(flag) {
		return asText
	}
	return asAmount
}

// asText returns a value as it was typed.
func asText(value any) string {
	if u, ok := value.(unquoted); ok {
		return u.typed
	}
	return fmt.Sprint(value)
}

// asAmount returns a value for a count, a size or a duration. A number comes in plain digits, so that 1_000 reads as 1000.
func asAmount(value any) string {
	u, _ := value.(unquoted)
	switch number := u.value.(type) {
	case int64:
		return strconv.FormatInt(number, 10)
	case float64:
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return asText(value)
}
