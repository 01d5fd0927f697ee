package main

func Example() {
	main()
	// Output:
	// found by GUID: serve with 20000000000 calls
	// counts [15000000000 5000000000] become weights [3221225469 1073741823]
	// metadata: !{!"branch_weights", i32 -1073741827, i32 1073741823}
	// findings: 0
	// same bytes in either order: true
}
