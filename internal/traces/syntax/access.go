package syntax

import (
	"strings"
)

// AccessKey starts the one word in the brackets that holds Frame.Access: "access=struct.get:Point.x".
const AccessKey = "access"

// AppendAccess appends a space and that word.
func AppendAccess(b []byte, access string) []byte {
	op, names, _ := strings.Cut(access, " ")
	return append(b, " "+AccessKey+"="+Word(op+":"+names)...)
}

// ParseAccess returns the Frame.Access that follows AccessKey and "=".
func ParseAccess(word string) string {
	return Unescape(strings.Replace(word, ":", " ", 1))
}
