package setup_test

import (
	"testing"

	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestUnexpandedPlaceholdersAreRejected(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	for text, location := range map[string]string{
		oneDestination + "    url: http://127.0.0.1:1/" + secretMarker + "/{body.x}\n": ":8: destinations.app.url",
		oneDestination + "    url: http://127.0.0.1:1/?key=$API_KEY\n":                 ":8: destinations.app.url",
		oneDestination + "    url: http://127.0.0.1:1/{{ .Values.path }}\n":            ":8: destinations.app.url",
		oneDestination + "    command: [go, '${STAGE}']\n":                             ":8: destinations.app.command[1]",
		oneDestination + "    url: http://127.0.0.1:1/{customer}\n":                    ":8: destinations.app.url",
		oneDestination + "    command: [go, $COMMIT]\n":                                ":8: destinations.app.command[1]",
		oneDestination + "    command: [go, '{body.after}']\n":                         ":8: destinations.app.command[1]",
		oneDestination + "    command: go\n    env: {PATH: '$PATH:/opt'}\n":            ":9: destinations.app.env.PATH",
		urlDestination + "    headers:\n      A: " + secretMarker + " ${TOKEN}\n":      ":10: destinations.app.headers.A",
		urlDestination + "    headers:\n      A: $(TOKEN)\n":                           ":10: destinations.app.headers.A",
		urlDestination + "    headers:\n      A: Bearer env:TOKEN\n":                   ":10: destinations.app.headers.A",
		urlDestination + "    when: body.repo == '${REPO}'\n":                          ":9: destinations.app.when",
		urlDestination + "    types: [env:TYPES]\n":                                    ":9: destinations.app.types[0]",
		urlDestination + "    types:\n      - a\n      - '!x'\n":                       ":11: destinations.app.types[1]",
		oneSource + "    path: /in/${TOKEN}\n":                                         ":5: sources.pay.path",
		oneSource + "    options: {account: '${account:-a}'}\n":                        ":5: sources.pay.options.account",
		oneSource + "public_url: https://example.com/${STAGE}\n":                       ":5: public_url",
		oneSource + "database: /var/${STAGE}/hooks.db\n":                               ":5: database",
		oneSource + "alerts:\n  url: http://127.0.0.1:1/${HOOK}\n":                     ":6: alerts.url",
	} {
		_, err := buildFromYAML(t, text)
		assertErrorContains(t, err, location)
	}
}

func TestLiteralDollarsAndBracesAreAccepted(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	for _, text := range []string{
		oneDestination + "    command: [go, -ec, 'echo ${COMMIT} $HOME']\n",
		oneDestination + "    command: [go, --format, '{{.Id}}', env:prod]\n",
		oneDestination + "    url: http://127.0.0.1:1/?$filter=a\n    headers: {A: pa$SWORD, B: '{\"a\":{\"b\":1}}'}\n",
		urlDestination + "    types: [$identify]\n    when: body.ref.matches('^v1$') && body.id in {body.x:1}\n",
		"sources:\n  x:\n    custom: {signature: header.X, content: '{header.Id}${body}'}\n    secrets: env:SECRET\n",
	} {
		if _, err := buildFromYAML(t, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
