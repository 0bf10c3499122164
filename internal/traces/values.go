package traces

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/traces/values"
)

// nameValues gives names to the values that have none yet.
func nameValues(text string, names []debuginfo.Local) string {
	if len(text) < len("()") || len(names) == 0 {
		return text
	}
	args, locals, hasLocals := strings.Cut(text[1:len(text)-1], values.LocalsSeparator)
	var items []string
	if args != "" {
		items = strings.Split(args, values.Separator)
	}
	numArgs := len(items)
	if hasLocals {
		items = append(items, strings.Split(locals, values.Separator)...)
	}
	for i, local := range names[:min(len(names), len(items))] {
		value := strings.TrimPrefix(items[i], values.UnnamedLocal+strconv.Itoa(i)+"=")
		if local.Name != "" && !strings.Contains(value, "=") {
			items[i] = strings.Map(nameRune, local.Name) + "=" + styled(value, local.Style)
		}
	}
	return values.Join(items, numArgs)
}

func nameRune(r rune) rune {
	if !strconv.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune("(){}[],=#", r) {
		return '_'
	}
	return r
}

func styled(value string, style debuginfo.Style) string {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || style&(debuginfo.StyleUnsigned|debuginfo.StylePointer) == 0 {
		return value
	}
	bits := uint64(n)
	if style&debuginfo.StyleWide == 0 {
		bits = uint64(uint32(n))
	}
	if style&debuginfo.StylePointer != 0 {
		return "0x" + strconv.FormatUint(bits, 16)
	}
	return strconv.FormatUint(bits, 10)
}
