package component

// An Option is an option<T> in the bindings that "pith bindgen" writes. The zero value is none.
type Option[T any] struct {
	Value T
	Some  bool
}

// Some returns an Option that has a value.
func Some[T any](v T) Option[T] { return Option[T]{v, true} }

// A Result is a result<T, E> in those bindings. A payload that it lacks has the type struct{}.
type Result[T, E any] struct {
	// Value counts unless Failed is set, and Err if it is.
	Value  T
	Err    E
	Failed bool
}
