// Package private reads what pgxpool and go-redis tell nobody: whether a pool is
// closed. To ask them would take a connection, or pass through the user's hooks.
package private

import "reflect"

// Field returns the unexported field at the end of a path of pointers and
// interfaces. It returns nil if this version of the library has no such T.
func Field[T any](of any, path ...string) *T {
	v := reflect.ValueOf(of)
	for _, name := range path {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() != reflect.Struct {
			return nil
		}
		v = v.FieldByName(name)
	}
	if !v.CanAddr() || v.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(v.Addr().UnsafePointer())
}
