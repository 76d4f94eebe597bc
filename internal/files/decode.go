package files

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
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
	if !json.Valid(text) {
		var err error
		if text, err = yamlToJSON(text); err != nil {
			return err
		}
	}
	d := decoder{json.NewDecoder(bytes.NewReader(text)), text}
	return d.value(reflect.ValueOf(v).Elem(), "")
}

// decoder walks the structs of a document itself, because encoding/json folds
// the case of keys (bx is not Bx), lets them repeat, and reports no lines.
type decoder struct {
	*json.Decoder
	text []byte
}

// upcoming returns the text from the start of the next token.
func (d decoder) upcoming() []byte {
	return bytes.TrimLeft(d.text[d.InputOffset():], " \t\r\n,:")
}

// fail locates err at the start of rest, which is a suffix of the text.
func (d decoder) fail(rest []byte, key string, err error) error {
	line := 1 + bytes.Count(d.text[:len(d.text)-len(rest)], []byte("\n"))
	if key == "" {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("line %d: %s: %w", line, key, err)
}

func (d decoder) value(v reflect.Value, key string) error {
	rest := d.upcoming()
	if hasKeys(v.Type()) {
		switch {
		case v.Kind() == reflect.Pointer && rest[0] != 'n':
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			return d.value(v.Elem(), key)
		case v.Kind() == reflect.Struct && rest[0] == '{':
			return d.object(v, key)
		case v.Kind() == reflect.Slice && rest[0] == '[':
			return d.list(v, key)
		case v.Kind() == reflect.Map && rest[0] == '{':
			return d.named(v, key)
		}
	}
	err := d.Decode(v.Addr().Interface())
	text := rest[:len(rest)-len(d.text[d.InputOffset():])]
	if x, ok := finite(text); err != nil && ok && v.Kind() == reflect.Int && x == float64(int32(x)) {
		v.SetInt(int64(x)) // 20.0, as programs without an integer type write it
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("expected %s, found %s", describe(mismatch.Type), excerpt(text))
	}
	if err != nil {
		return d.fail(rest, key, err)
	}
	return nil
}

func (d decoder) object(v reflect.Value, parent string) error {
	names, fields := keysOf(v.Type())
	seen := make([]bool, len(names))
	return d.each(func() error {
		rest := d.upcoming()
		token, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		i := slices.Index(names, name)
		switch {
		case i < 0:
			return d.fail(rest, parent, fmt.Errorf("unknown key %q (the keys are %s)", name, strings.Join(names, ", ")))
		case seen[i]:
			return d.fail(rest, parent, fmt.Errorf("key %q is given twice", name))
		}
		seen[i] = true
		return d.value(v.FieldByIndex(fields[i]), strings.TrimPrefix(parent+"."+name, "."))
	})
}

func (d decoder) list(v reflect.Value, key string) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	return d.each(func() error {
		i := v.Len()
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		return d.value(v.Index(i), fmt.Sprintf("%s[%d]", key, i))
	})
}

// named reads a map from names of the user's choosing to structs.
func (d decoder) named(v reflect.Value, parent string) error {
	v.Set(reflect.MakeMap(v.Type()))
	return d.each(func() error {
		rest := d.upcoming()
		token, err := d.Token()
		if err != nil {
			return err
		}
		name, member := reflect.ValueOf(token), reflect.New(v.Type().Elem()).Elem()
		if v.MapIndex(name).IsValid() {
			return d.fail(rest, parent, fmt.Errorf("key %q is given twice", token))
		}
		err = d.value(member, fmt.Sprintf("%s.%s", parent, token))
		v.SetMapIndex(name, member)
		return err
	})
}

// each consumes an object or a list, calling member to consume each member.
func (d decoder) each(member func() error) error {
	_, err := d.Token()
	for err == nil && d.More() {
		err = member()
	}
	if err == nil {
		_, err = d.Token()
	}
	return err
}

// hasKeys reports whether t is a struct that does not decode itself, or
// pointers to, slices of or maps to one.
func hasKeys(t reflect.Type) bool {
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Unmarshaler]()) || isText(t) {
		return false
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		return hasKeys(t.Elem())
	}
	return t.Kind() == reflect.Struct
}

func isText(t reflect.Type) bool {
	text := reflect.TypeFor[encoding.TextUnmarshaler]()
	return t.Implements(text) || reflect.PointerTo(t).Implements(text)
}

// keysOf lists the tagged fields of a struct, with those of embedded structs.
func keysOf(t reflect.Type) (names []string, fields [][]int) {
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names, fields = append(names, name), append(fields, f.Index)
		}
	}
	return names, fields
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
