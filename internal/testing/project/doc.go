// Package project has only tests, of the project as a whole: its imports, its
// docs, and the files that every release must go on reading.
package project
