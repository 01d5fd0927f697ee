// Package other has a shape that package calls cannot see.
package other

type Star struct{}

func (Star) Area(x int) int { return 5 * x }
