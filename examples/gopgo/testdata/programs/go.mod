module example.com/programs

go 1.26

require (
	github.com/evanw/esbuild v0.25.0
	github.com/itchyny/gojq v0.12.16
	github.com/samber/lo v1.53.0
	github.com/yuin/goldmark v1.7.13
)

require (
	github.com/itchyny/timefmt-go v0.1.6 // indirect
	golang.org/x/sys v0.20.0 // indirect
	golang.org/x/text v0.22.0 // indirect
)
