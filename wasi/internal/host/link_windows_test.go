package host

import (
	"errors"
	"io/fs"
	"testing"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// reparseData lays a buffer out with the text to show first, as CreateSymbolicLink does.
func reparseData(tag reparseTag, flags []byte, target, shown string) []byte {
	first, second := appendText(nil, utf16.Encode([]rune(shown))), appendText(nil, utf16.Encode([]rune(target)))
	a, b := uint16(len(first)), uint16(len(second))
	data := appendText(le.AppendUint32(nil, uint32(tag)), []uint16{8 + uint16(len(flags)) + a + b, 0, a, b, 0, a})
	return append(append(append(data, flags...), first...), second...)
}

func TestOnlyARelativeTargetLacksALeadingSlash(t *testing.T) {
	relative, absolute := []byte{1, 0, 0, 0}, []byte{0, 0, 0, 0}
	for _, test := range []struct {
		data []byte
		want string
	}{
		{reparseData(tagLink, relative, `..\é\f`, "shown"), "../é/f"},
		{reparseData(tagLink, relative, `\Windows`, "shown"), "/Windows"},
		{reparseData(tagLink, absolute, `\??\C:\data`, "shown"), "//?/C:/data"},
		{reparseData(tagLink, absolute, `\??\UNC\server\share`, "shown"), "//?/UNC/server/share"},
		{reparseData(tagLink, absolute, `data`, "shown"), "//?/data"},
		{reparseData(tagJunction, nil, `\??\C:\data`, "shown"), "//?/C:/data"},
		{reparseData(tagLink, relative, "", "shown"), ""},
		{reparseData(tagLink, relative, "cut short", "")[:30], ""},
		{reparseData(tagSocket, relative, "f", ""), ""},
		{nil, ""},
	} {
		if got, err := decodeLink(test.data); got != test.want || (err == nil) != (test.want != "") {
			t.Errorf("%q: got %q and %v, want %q", test.data, got, err, test.want)
		}
	}
}

func TestALinkKeepsItsTarget(t *testing.T) {
	for _, target := range []string{"f", "ab", "..", "./d//日本/../"} {
		data, err := encodeLink(target)
		got, decodeErr := decodeLink(data)
		if err := errors.Join(err, decodeErr); err != nil || got != target || int(le.Uint16(data[4:])) != len(data)-8 {
			t.Errorf("%q gives %q, %q and %v", target, data, got, err)
		}
	}
}

func TestWhichReparsePointsAreLinks(t *testing.T) {
	const directory, reparse = windows.FILE_ATTRIBUTE_DIRECTORY, windows.FILE_ATTRIBUTE_REPARSE_POINT
	const wslLink, cloud, deduplicated = 0xa000001d, 0x9000001a, 0x80000013
	for _, test := range []struct {
		attributes uint32
		tag        reparseTag
		want       fs.FileMode
	}{
		{reparse, tagLink, fs.ModeSymlink}, {reparse | directory, tagJunction, fs.ModeSymlink}, {reparse, wslLink, fs.ModeSymlink},
		{reparse | directory, cloud, fs.ModeDir}, {reparse, deduplicated, regularFile}, {reparse, tagSocket, fs.ModeSocket},
		{0, tagLink, regularFile},
	} {
		if got := typeOf(test.attributes, test.tag); got != test.want {
			t.Errorf("%#x, %#x: got %v, want %v", test.attributes, test.tag, got, test.want)
		}
	}
}
