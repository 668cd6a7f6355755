// Package private reads what pools and drivers tell nobody, such as whether a pool
// is closed. To ask them would take a connection, or pass through the user's hooks.
package private

import "reflect"

// Value returns the unexported field at the end of a path of pointers and
// interfaces. It is the zero Value if this version of the library has none.
func Value(of any, path ...string) reflect.Value {
	v := reflect.ValueOf(of)
	for _, name := range path {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		v = v.FieldByName(name)
	}
	return v
}

// Field is Value for a field of a known type. It returns nil if there is no such T.
func Field[T any](of any, path ...string) *T {
	v := Value(of, path...)
	if !v.CanAddr() || v.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(v.Addr().UnsafePointer())
}
