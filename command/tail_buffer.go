package command

// maxOutputBytes is how much output an attempt stores.
const maxOutputBytes = 4096

// tailBuffer retains the last maxOutputBytes of a program's output, which usually contain the error.
type tailBuffer struct {
	data      []byte
	truncated bool
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - maxOutputBytes; extra > 0 {
		t.data, t.truncated = append(t.data[:0], t.data[extra:]...), true
	}
	return len(p), nil
}

func (t *tailBuffer) getBytes() []byte {
	if t.truncated {
		copy(t.data, "...")
	}
	return t.data
}
