package pith

import (
	"errors"
	"io"
)

var errRecordsPGO = errors.New("an image that was compiled with RecordPGO cannot be saved: compile the module where it is to run")

func (img *Image) recordsPGO() bool { return img.output != nil && img.output.Counts != nil }

// WritePGO writes what all the instances of an image have counted so far, as a file for [CompileOptions.PGO]. The image
// must be from [Compile] with RecordPGO. The instances may be running or closed, and so may the image.
func (img *Image) WritePGO(w io.Writer) error {
	if !img.recordsPGO() {
		return errors.New("the image records no profile: compile it with RecordPGO")
	}
	_, err := w.Write(img.output.Counts.Encode())
	return err
}
