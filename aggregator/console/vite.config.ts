import { defineConfig, type Plugin } from "vite";

/** Vite's list of licences covers only packages whose code is bundled. */
const fontLicense: Plugin = {
  name: "font-license",
  async generateBundle() {
    const source = await this.fs.readFile("node_modules/@fontsource-variable/inter/LICENSE");
    this.emitFile({ type: "asset", fileName: "assets/inter-license.txt", source });
  },
};

export default defineConfig({
  // Relative, so that the page works under any prefix that a proxy adds.
  base: "./",
  plugins: [fontLicense],
  build: {
    target: ["chrome123", "firefox128", "safari17.5"],
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    modulePreload: false,
    license: { fileName: "assets/licenses.md" },
    // The aggregator includes each file by its name.
    rolldownOptions: {
      output: {
        entryFileNames: "assets/[name].js",
        chunkFileNames: "assets/[name].js",
        assetFileNames: "assets/[name][extname]",
      },
    },
  },
});
