// Package doctest checks the manual against the code: its snippets compile, its
// configurations are valid, its transcripts match the output and its links resolve.
package doctest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repositoryRoot = "../../../.."

type page struct {
	name   string // from the repository's root
	prose  string
	blocks []block
}

type block struct {
	language, text string
	line           int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readPage(name string) page {
	p := page{name: name}
	var openBlock *block
	var indent string
	var prose []string
	for i, line := range strings.Split(strings.ReplaceAll(string(must(os.ReadFile(repositoryRoot+"/"+name))), "\r\n", "\n"), "\n") {
		before, language, fenced := strings.Cut(line, "```")
		switch fenced = fenced && strings.TrimSpace(before) == ""; {
		case fenced && openBlock == nil:
			openBlock, indent = &block{language: language, line: i + 1}, before
		case fenced:
			p.blocks, openBlock = append(p.blocks, *openBlock), nil
		case openBlock != nil:
			openBlock.text += strings.TrimPrefix(line, indent) + "\n"
		default:
			prose = append(prose, line)
		}
	}
	p.prose = strings.Join(prose, "\n")
	return p
}

func readAllPages() (all []page) {
	root := os.DirFS(repositoryRoot)
	for _, name := range slices.Concat(must(fs.Glob(root, "*.md")), must(fs.Glob(root, "docs/*.md"))) {
		all = append(all, readPage(name))
	}
	return all
}

// normalizeCodeLines removes indentation, alignment and empty lines.
func normalizeCodeLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func TestGoSnippetsComeFromCompiledCode(t *testing.T) {
	var files [][]string
	err := filepath.WalkDir(repositoryRoot, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			files = append(files, normalizeCodeLines(string(must(os.ReadFile(path)))))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range readAllPages() {
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			snippet, longestMatch := normalizeCodeLines(b.text), 0
			for _, file := range files {
				matchedCount := 0
				for _, line := range file {
					if matchedCount < len(snippet) && line == snippet[matchedCount] {
						matchedCount++
					}
				}
				longestMatch = max(longestMatch, matchedCount)
			}
			if longestMatch < len(snippet) {
				t.Errorf("%s:%d: no Go file has this block's lines in order; the closest lacks %q", p.name, b.line, snippet[longestMatch])
			}
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|(?:src|srcset|href)="([^"]+)"`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

// listAnchors returns the fragments that GitHub generates from a page's headings.
func (p page) listAnchors() (all []string) {
	for _, h := range heading.FindAllStringSubmatch(p.prose, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

func TestRelativeLinksResolve(t *testing.T) {
	anchors := map[string][]string{}
	for _, p := range readAllPages() {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			href := match[1] + match[2]
			if strings.Contains(href, ":") {
				continue
			}
			file, fragment, _ := strings.Cut(href, "#")
			target := p.name
			if file != "" {
				target = filepath.Join(filepath.Dir(p.name), file)
			}
			if _, err := os.Stat(repositoryRoot + "/" + target); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s: the link to %s matches no file in the repository", p.name, href)
				continue
			}
			if fragment == "" || !strings.HasSuffix(target, ".md") {
				continue
			}
			if anchors[target] == nil {
				anchors[target] = readPage(target).listAnchors()
			}
			if !slices.Contains(anchors[target], fragment) {
				t.Errorf("%s: the link to %s matches no heading", p.name, href)
			}
		}
	}
}
