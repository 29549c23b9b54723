"""Reports as people and programs read them: terminal text, JSON, HTML, DOT and differences."""
