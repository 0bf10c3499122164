package host

// Buffers are where a read puts its bytes, or a write finds them. None is empty.
type Buffers [][]byte

// Size returns the number of bytes.
func (list Buffers) Size() int {
	n := 0
	for _, b := range list {
		n += len(b)
	}
	return n
}

// scatter copies from data into the buffers, and returns how much they took.
func (list Buffers) scatter(data []byte) int {
	n := 0
	for _, b := range list {
		n += copy(b, data[n:])
	}
	return n
}

// gather appends up to limit bytes from the buffers to data.
func (list Buffers) gather(data []byte, limit int) []byte {
	for _, b := range list {
		b = b[:min(len(b), limit)]
		data = append(data, b...)
		limit -= len(b)
	}
	return data
}

// Skip drops the first n bytes. It changes the list in place.
func (list Buffers) Skip(n int) Buffers {
	for len(list) > 0 && n >= len(list[0]) {
		n -= len(list[0])
		list = list[1:]
	}
	if len(list) > 0 {
		list[0] = list[0][n:]
	}
	return list
}
