// Command sorter is the agent of the queueing experiment. It sorts 1,000 random integers from 0 to 2,000
// in three ways, as many times over as its argument says.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
)

func main() {
	rounds, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("give the number of rounds")
	}
	numbers := make([]int, 1000)
	for range rounds {
		for i := range numbers {
			numbers[i] = rand.IntN(2001)
		}
		for _, method := range []func([]int){bubble, selection, quick} {
			sorted := slices.Clone(numbers)
			if method(sorted); !slices.IsSorted(sorted) {
				log.Fatal("a sort is wrong")
			}
		}
	}
	fmt.Println("sorted", rounds, "times")
}

func bubble(a []int) {
	for end := len(a) - 1; end > 0; end-- {
		for i := range end {
			if a[i] > a[i+1] {
				a[i], a[i+1] = a[i+1], a[i]
			}
		}
	}
}

func selection(a []int) {
	for i := range a {
		least := i
		for j := i + 1; j < len(a); j++ {
			if a[j] < a[least] {
				least = j
			}
		}
		a[i], a[least] = a[least], a[i]
	}
}

func quick(a []int) {
	if len(a) < 2 {
		return
	}
	last, below := len(a)-1, 0
	for i := range a {
		if a[i] < a[last] || i == last {
			a[i], a[below] = a[below], a[i]
			below++
		}
	}
	quick(a[:below-1])
	quick(a[below:])
}
