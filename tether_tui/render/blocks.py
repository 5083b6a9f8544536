from tether_tui.render.markdown.blocks import ParsedBlocks as ParsedBlocks
