// Package docs tests that the links in the documentation, and the mentions of it in the code, lead somewhere.
package docs
