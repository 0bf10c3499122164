// Package docs tests that the links in the documentation, and the mentions of it in the code, lead somewhere,
// and that the commands of the guide to updates do what it says.
package docs
