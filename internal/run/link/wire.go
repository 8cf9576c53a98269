package link

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// Both ends of a link are the same binary, so the encoding has no names and no versions. JSON would
// lose arguments that are not UTF-8, and gob would add a millisecond to each start.

// ErrMalformed says that the bytes are not an encoding of the wanted type.
var ErrMalformed = errors.New("malformed message")

// Encode encodes *v, a tree of booleans, integers, strings, slices and structs
// with exported fields.
func Encode[T any](dst []byte, v *T) []byte { return encode(dst, reflect.ValueOf(v).Elem()) }

// Decode fills *v from what Encode wrote.
func Decode[T any](data []byte, v *T) error {
	rest, ok := decode(data, reflect.ValueOf(v).Elem())
	if !ok || len(rest) > 0 {
		return ErrMalformed
	}
	return nil
}

func encode(dst []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			dst = encode(dst, v.Field(i))
		}
		return dst
	case kind == reflect.Slice:
		dst = binary.AppendVarint(dst, int64(v.Len()))
		for i := range v.Len() {
			dst = encode(dst, v.Index(i))
		}
		return dst
	case kind == reflect.String:
		return append(binary.AppendVarint(dst, int64(v.Len())), v.String()...)
	case kind == reflect.Bool && v.Bool():
		return binary.AppendVarint(dst, 1)
	case kind == reflect.Bool:
		return binary.AppendVarint(dst, 0)
	case v.CanUint():
		return binary.AppendVarint(dst, int64(v.Uint()))
	}
	return binary.AppendVarint(dst, v.Int())
}

func decode(data []byte, v reflect.Value) (rest []byte, ok bool) {
	kind := v.Kind()
	if kind == reflect.Struct {
		return decodeEach(data, v.NumField(), v.Field)
	}
	n, size := binary.Varint(data)
	if size <= 0 {
		return nil, false
	}
	data = data[size:]
	switch {
	case kind == reflect.Bool:
		v.SetBool(n != 0)
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanInt():
		v.SetInt(n)
	case n < 0 || n > int64(len(data)): // every element takes a byte or more
		return nil, false
	case kind == reflect.String:
		v.SetString(string(data[:n]))
		data = data[n:]
	default:
		v.Grow(int(n))
		v.SetLen(int(n))
		return decodeEach(data, int(n), v.Index)
	}
	return data, true
}

func decodeEach(data []byte, count int, part func(int) reflect.Value) (rest []byte, ok bool) {
	for i := range count {
		data, ok = decode(data, part(i))
		if !ok {
			return nil, false
		}
	}
	return data, true
}
