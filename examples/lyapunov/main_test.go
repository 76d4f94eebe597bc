package main

func Example() {
	main()
	// Output:
	// optimal
	// ⎡ 1.12  -0.80⎤
	// ⎣-0.80   6.44⎦
}
