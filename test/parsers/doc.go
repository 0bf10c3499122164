// Package parsers has the fuzz targets that start from real modules and real builds, and follow
// their input through all that reads it.
package parsers
