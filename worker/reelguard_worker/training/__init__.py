"""From labelled videos to a bundle, and to figures on how good a recipe is."""
