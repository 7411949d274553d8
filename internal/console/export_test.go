package console

import "net/http"

// Show lets tests see how text is put on a page.
var Show = show

// Actions returns the path of each route that takes a form.
func Actions() (paths []string) {
	for _, r := range routes {
		if r.method == http.MethodPost {
			paths = append(paths, r.path)
		}
	}
	return paths
}
