package files

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads a JSON or YAML file into the struct that v points to, by its
// json tags. Keys must match exactly and may not repeat; an error names the
// file, the line and the key.
func Decode(path string, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	return Named(path, Unmarshal(text, v))
}

// Unmarshal is Decode for text in memory.
func Unmarshal(text []byte, v any) error {
	text, err := asJSON(text)
	if err != nil {
		return err
	}
	return unmarshalJSON(text, v)
}

// A Format is a kind of document whose key "version" says how to read it.
type Format struct {
	Name    string // as in "model"
	Version int    // the newest, which this program reads like all before it
}

// Decode is [Decode] for a document of this format. The struct needs a field for
// the version, which is left as it is when the key is missing; that means version 1.
func (f Format) Decode(path string, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	return Named(path, f.Unmarshal(text, v))
}

// Unmarshal is [Format.Decode] for text in memory. The version is checked first,
// since a newer one explains any other fault.
func (f Format) Unmarshal(text []byte, v any) error {
	text, err := asJSON(text)
	if err != nil {
		return err
	}
	header := struct {
		Version int `json:"version"`
	}{1}
	if json.Unmarshal(text, &header, lenient) == nil && (header.Version < 1 || header.Version > f.Version) {
		return fmt.Errorf("the %s has version %d, and this reins reads up to version %d; or it is another kind of file", f.Name, header.Version, f.Version)
	}
	return unmarshalJSON(text, v)
}

func asJSON(text []byte) ([]byte, error) {
	if jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return text, nil
	}
	return yamlToJSON(text)
}

// lenient accepts names in a legacy encoding, and 20.0 for 20, as programs
// without an integer type write it.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(json.UnmarshalFromFunc(
	func(dec *jsontext.Decoder, n *int) error {
		if dec.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		text, err := dec.ReadValue()
		if err != nil {
			return err
		}
		x, _ := strconv.ParseFloat(string(text), 64)
		*n = int(x)
		if float64(*n) != x {
			return fmt.Errorf("expected a whole number, found %s", excerpt(text))
		}
		return nil
	})))

// unmarshalJSON decodes valid JSON, and words the library's errors for the file's author.
func unmarshalJSON(text []byte, v any) error {
	err := json.Unmarshal(text, v, lenient, json.RejectUnknownMembers(true))
	locate := func(offset int64, at jsontext.Pointer, cause error) error {
		line := 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
		return fmt.Errorf("line %d: %s%w", line, keyPrefix(at), cause)
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(e, jsontext.ErrDuplicateName) {
		return locate(e.ByteOffset, e.JSONPointer.Parent(), fmt.Errorf("key %q is given twice", e.JSONPointer.LastToken()))
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(e.Err, json.ErrUnknownName):
		cause := fmt.Errorf("unknown key %q (the keys are %s)", e.JSONPointer.LastToken(), keysOf(e.GoType))
		return locate(e.ByteOffset, e.JSONPointer.Parent(), cause)
	case e.Err == nil || errors.Is(e.Err, strconv.ErrRange) || isText(e.GoType) && e.JSONKind != '"':
		found, _ := jsontext.NewDecoder(bytes.NewReader(text[e.ByteOffset:])).ReadValue()
		return locate(e.ByteOffset, e.JSONPointer, fmt.Errorf("expected %s, found %s", describe(e.GoType), excerpt(found)))
	}
	return locate(e.ByteOffset, e.JSONPointer, e.Err)
}

// keyPrefix writes the place of a value as "layers[1].W: ", or nothing for the whole document.
func keyPrefix(at jsontext.Pointer) string {
	if at == "" {
		return ""
	}
	var key strings.Builder
	for token := range at.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			key.WriteString("[" + token + "]")
		} else {
			key.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(key.String(), ".") + ": "
}

// keysOf lists the keys of a struct, with those of embedded structs.
func keysOf(t reflect.Type) string {
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func isText(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && !pointer.Implements(reflect.TypeFor[json.Unmarshaler]())
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String || isText(t):
		return "text"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a finite number"
	case kind == reflect.Slice || kind == reflect.Array:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "keys with values"
	default:
		return "a whole number"
	}
}

// excerpt shortens a JSON value to fit in a message of one line.
func excerpt(value []byte) string {
	const most = 40
	text := strings.Join(strings.Fields(string(value[:min(len(value), most)])), " ")
	if len(value) > most {
		return strings.ToValidUTF8(text, "") + "..."
	}
	return text
}
