package frame

import "encoding/json"

// Maybe is a value that a source may be unable to give. The zero Maybe is
// unknown, so a figure that nobody set can never pass for zero.
type Maybe[T any] struct {
	value T
	known bool
}

// Known returns a Maybe that holds v.
func Known[T any](v T) Maybe[T] { return Maybe[T]{value: v, known: true} }

// KnownIf returns a Maybe that holds v if known is true.
func KnownIf[T any](known bool, v T) Maybe[T] {
	if !known {
		return Maybe[T]{}
	}
	return Known(v)
}

// Get returns the value and whether it is known.
func (m Maybe[T]) Get() (T, bool) { return m.value, m.known }

// IsKnown reports whether m holds a value.
func (m Maybe[T]) IsKnown() bool { return m.known }

// Or returns the value, or fallback when it is unknown.
func (m Maybe[T]) Or(fallback T) T {
	if m.known {
		return m.value
	}
	return fallback
}

// MarshalJSON writes an unknown value as null.
func (m Maybe[T]) MarshalJSON() ([]byte, error) {
	if !m.known {
		return []byte("null"), nil
	}
	return json.Marshal(m.value)
}

// UnmarshalJSON reads null as unknown.
func (m *Maybe[T]) UnmarshalJSON(data []byte) error {
	*m = Maybe[T]{known: string(data) != "null"}
	return json.Unmarshal(data, &m.value)
}
