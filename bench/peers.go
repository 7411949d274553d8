package main

import (
	"fmt"
	"hash/crc32"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The peers' versions.
const (
	uvVersion       = "0.14.0"
	liteLLMVersion  = "1.108.22"
	portkeyVersion  = "1.15.2"
	vardVersion     = "1.2.0"
	llmGuardVersion = "0.1.9"
)

var encoderPackages = []string{"onnxruntime==1.32.0", "onnx==1.24.0", "tokenizers==0.23.3", "safetensors==0.8.0", "huggingface-hub==1.33.0", "numpy==2.4.6"}

// installed returns a folder of the cache, after running install in it unless that has been done.
func (b *bench) installed(name string, packages []string, install func(folder string)) string {
	folder := filepath.Join(b.cache, fmt.Sprintf("%s-%08x", name, crc32.ChecksumIEEE([]byte(strings.Join(packages, " ")))))
	done := filepath.Join(folder, "installed")
	if _, err := os.Stat(done); err != nil {
		log.Printf("installing %s in %s", strings.Join(packages, " "), folder)
		check(os.RemoveAll(folder))
		install(folder)
		check(os.WriteFile(done, nil, 0o644))
	}
	return folder
}

// pip returns the bin folder of a virtual environment.
func (b *bench) pip(name string, packages ...string) string {
	uvPackage := []string{"uv==" + uvVersion}
	uv := b.installed("uv", uvPackage, func(folder string) {
		output(exec.CommandContext(b.ctx, "python3", "-m", "venv", folder))
		output(exec.CommandContext(b.ctx, folder+"/bin/pip", "install", uvPackage[0]))
	}) + "/bin/uv"
	return b.installed(name, packages, func(folder string) {
		output(exec.CommandContext(b.ctx, uv, "venv", "--no-python-downloads", folder))
		output(exec.CommandContext(b.ctx, uv, append([]string{"pip", "install", "--python", folder}, packages...)...))
	}) + "/bin"
}

// npm returns a node_modules folder.
func (b *bench) npm(name string, packages ...string) string {
	return b.installed(name, packages, func(folder string) {
		args := []string{"install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"}
		output(exec.CommandContext(b.ctx, "npm", append(args, packages...)...))
	}) + "/node_modules"
}

func (b *bench) script(name string) string { return filepath.Join(b.root, "bench", "peers", name) }

func freePort() (address, port string) {
	address = freeAddress()
	_, port, _ = net.SplitHostPort(address) // It is a listener's.
	return address, port
}

// startPortkey runs the open-source gateway, which has no jailbreak guard of its own.
func (b *bench) startPortkey() *server {
	program := b.npm("portkey", "@portkey-ai/gateway@"+portkeyVersion) + "/@portkey-ai/gateway/build/start-server.js"
	address, port := freePort()
	cmd := b.command("node", "--require", b.script("loopback.cjs"), program, "--port="+port, "--headless")
	cmd.Env = append(cmd.Env, "NODE_ENV=production")
	s := b.serve("Portkey "+portkeyVersion+", no guard", cmd, address, "/")
	s.headers = map[string]string{"X-Portkey-Provider": "openai", "X-Portkey-Custom-Host": b.upstream.URL + "/v1"}
	return s
}

func (b *bench) startLiteLLM() *server {
	program := b.pip("litellm", "litellm[proxy]=="+liteLLMVersion) + "/litellm"
	address, port := freePort()
	cmd := b.command(program, "--config", b.script("litellm.yaml"), "--host", "127.0.0.1", "--port", port, "--telemetry", "False")
	cmd.Env = append(cmd.Env, "BENCH_UPSTREAM="+b.upstream.URL+"/v1", "LITELLM_MODE=PRODUCTION", "LITELLM_LOG=ERROR")
	for _, download := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		cmd.Env = append(cmd.Env, "LITELLM_LOCAL_"+download+"=True")
	}
	s := b.serve("LiteLLM "+liteLLMVersion+", jailbreak filter", cmd, address, "/health/liveliness")
	s.guarded = true
	return s
}

func (b *bench) peerGuards() []guard {
	modules := b.npm("regex", "@andersmyrmel/vard@"+vardVersion, "llm-guard@"+llmGuardVersion)
	python := b.pip("encoders", encoderPackages...) + "/python"
	models := b.installed("models", encoderPackages, func(folder string) {
		cmd := exec.CommandContext(b.ctx, python, b.script("models.py"), folder)
		cmd.Env = append(os.Environ(), "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1")
		output(cmd)
	})
	regex := func(name string) *exec.Cmd { return b.command("node", b.script("regex.mjs"), modules, name) }
	encoder := func(name string) *exec.Cmd {
		return b.command(python, b.script("encoder.py"), filepath.Join(models, name))
	}
	return []guard{
		{"vard " + vardVersion + " (npm, regexes)", regex("@andersmyrmel/vard"), 1000, false},
		{"llm-guard " + llmGuardVersion + " (npm, regexes)", regex("llm-guard"), 1000, false},
		{"all-MiniLM-L6-v2, int8", encoder("minilm"), 16, true},
		{"roberta-base, float32", encoder("roberta"), 3, true},
	}
}
